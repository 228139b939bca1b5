//! Which paths the file tools may reach.
//!
//! A path is first resolved to one with no links and no `..`, and that is judged. It is then opened through a
//! capability on the workspace, so a link that appears in between still cannot lead out.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use sayso_policy::gate::{Screen, is_hidden};
use sayso_unix::{beneath, identity};

const MAX_LINKS: usize = 40;
/// The one folder of the home that is meant for the tools.
const HOME_WORKSPACE: &str = "workspace";

pub struct Workspace {
    pub(super) dir: Dir,
    /// As it was given, and with its links resolved.
    given: PathBuf,
    pub(super) root: PathBuf,
    pub(super) home: PathBuf,
    home_id: (u64, u64),
    /// What the rules keep from the call that it is open for.
    pub screen: Screen,
    /// Whether an error or a preview may have lines of a file.
    pub may_quote: bool,
}

/// A path that may be reached.
pub(super) struct Place<'a> {
    /// As the caller wrote it.
    pub name: &'a str,
    /// Below the workspace, with no links on the way; `.` for the workspace itself.
    pub path: PathBuf,
}

impl Workspace {
    pub fn open(given: &Path, home: &Path) -> Result<Self, String> {
        let open = || -> io::Result<Self> {
            fs::create_dir_all(if given.starts_with(home) { given } else { home })?;
            let (root, home) = (given.canonicalize()?, home.canonicalize()?);
            let home_id = identity(&fs::metadata(&home)?);
            let dir = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
            Ok(Self { dir, given: given.into(), root, home, home_id, screen: Screen::default(), may_quote: true })
        };
        open().map_err(|error| format!("the workspace `{}` cannot be opened: {error}", given.display()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Where `name` leads.
    pub(super) fn follow<'a>(&self, name: &'a str) -> Result<Place<'a>, String> {
        self.resolve(name, true)
    }

    /// The entry called `name`, even if it is a link, for moving or deleting it.
    pub(super) fn entry<'a>(&self, name: &'a str) -> Result<Place<'a>, String> {
        let place = self.resolve(name, false)?;
        if place.path == Path::new(".") {
            Err(format!("`{name}` is the workspace itself; name something in it"))
        } else if self.dir.symlink_metadata(&place.path).is_ok_and(|found| self.holds_home(&found)) {
            Err(format!("`{name}` holds Sayso's home, which the file tools never touch"))
        } else {
            Ok(place)
        }
    }

    fn holds_home(&self, folder: &Metadata) -> bool {
        let same = |above: fs::Metadata| identity(&above) == beneath::identity(folder);
        self.home.ancestors().any(|above| fs::metadata(above).is_ok_and(same))
    }

    /// Whether the entry at `path`, in a folder that may be reached, belongs to the home.
    pub(super) fn is_in_home(&self, path: &Path, found: Option<&Metadata>) -> bool {
        found.is_some_and(|found| beneath::identity(found) == self.home_id)
            || (self.root == self.home && !path.starts_with(HOME_WORKSPACE))
    }

    fn resolve<'a>(&self, name: &'a str, follow_last: bool) -> Result<Place<'a>, String> {
        let outside = || format!("`{name}` is outside the workspace, `{}`", self.given.display());
        let written = sayso_unix::expand_home(name.as_ref());
        let written = self.below(&written).ok_or_else(outside)?;
        let mut ahead: VecDeque<OsString> = written.iter().map(Into::into).collect();
        let (mut path, mut links) = (PathBuf::new(), 0);
        while let Some(part) = ahead.pop_front() {
            if part == ".." && !path.pop() {
                return Err(outside());
            } else if part == ".." || part == "." {
                continue;
            }
            path.push(part);
            let found = self.dir.symlink_metadata(&path).ok();
            if self.is_in_home(&path, found.as_ref()) {
                let cure = if self.root == self.home { "; use its `workspace/` folder" } else { "" };
                return Err(format!("`{name}` is in Sayso's home, which the file tools never touch{cure}"));
            }
            if found.is_some_and(|found| found.is_symlink()) && (follow_last || !ahead.is_empty()) {
                links += 1;
                if links > MAX_LINKS {
                    return Err(format!("`{name}` leads through a loop of links"));
                }
                let target = self.dir.read_link_contents(&path).map_err(|error| describe(name, &error))?;
                path.pop();
                if target.is_absolute() {
                    path.clear();
                }
                self.below(&target).ok_or_else(outside)?.iter().rev().for_each(|part| ahead.push_front(part.into()));
            }
        }
        // A link may be made after the gate has looked, so a hidden file is never reached under a visible name.
        if is_hidden(&path.to_string_lossy()) && !is_hidden(&written.to_string_lossy()) {
            return Err(format!("`{name}` is a link to the hidden `{}`; use that name", path.display()));
        }
        Ok(Place { name, path: if path.as_os_str().is_empty() { ".".into() } else { path } })
    }

    /// A relative path as it is, and an absolute one without the workspace's part.
    fn below<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        if path.is_relative() {
            return Some(path);
        }
        path.strip_prefix(&self.root).or_else(|_| path.strip_prefix(&self.given)).ok()
    }

    /// What is at `place`, or `None` if nothing is.
    pub(super) fn find(&self, place: &Place) -> Result<Option<Metadata>, String> {
        match self.dir.symlink_metadata(&place.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some).map_err(|error| place.fault(error)),
        }
    }

    /// What is at `place`. If nothing is, the error offers the names that come close.
    pub(super) fn require(&self, place: &Place) -> Result<Metadata, String> {
        self.find(place)?.ok_or_else(|| match self.near(place).join("`, `").as_str() {
            "" => format!("there is no `{}` in `{}`; `files.find` can look for it", place.name, self.given.display()),
            near => format!("there is no `{}`; did you mean `{near}`?", place.name),
        })
    }

    /// Opens an ordinary file. Anything else could block for ever, or act when it is opened.
    pub(super) fn open_file(&self, place: &Place, options: &mut OpenOptions) -> Result<File, String> {
        place.expect_file(&self.require(place)?)?;
        let file = beneath::open_at_once(&self.dir, &place.path, options).map_err(|error| place.fault(error))?;
        place.expect_file(&file.metadata().map_err(|error| place.fault(error))?)?;
        Ok(file)
    }
}

impl Place<'_> {
    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub fn file_name(&self) -> &std::ffi::OsStr {
        self.path.file_name().unwrap_or_default()
    }

    pub fn shown(&self) -> String {
        self.path.display().to_string()
    }

    pub fn fault(&self, error: io::Error) -> String {
        describe(self.name, &error)
    }

    pub fn expect_file(&self, found: &Metadata) -> Result<(), String> {
        if found.is_file() {
            Ok(())
        } else if found.is_dir() {
            Err(format!("`{}` is a folder, not a file", self.name))
        } else {
            Err(format!("`{}` is not an ordinary file", self.name))
        }
    }
}

fn describe(name: &str, error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotADirectory => format!("`{name}` cannot be used, because a part of it is a file, not a folder"),
        ErrorKind::PermissionDenied => format!("`{name}` cannot be used: permission is denied"),
        _ => format!("`{name}` cannot be used: {error}"),
    }
}
