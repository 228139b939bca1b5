//! The files that a coding agent's call names: whether they are ordinary ones in its project, or ones that it must never
//! touch.

use std::collections::BTreeSet;

use sayso_text::among;
use sayso_workflow::glob::Pattern;
use sayso_workflow::shell;
use serde_json::Value;

use super::shown::Source;
use super::{EDIT, OTHER, READ, SHELL, WRITE};
use crate::gate::Gate;
use crate::gate::resolved_call::normal;
use crate::preview::Reach;

/// Hidden names that hold no secrets. What is in `.github` runs elsewhere, and so is ordinary only to read.
const ORDINARY: &str = ".github .gitignore .gitattributes .gitkeep .dockerignore .editorconfig .env.example";
const SECRET_STEMS: &str = "credentials secret secrets id_rsa id_dsa id_ecdsa id_ed25519 kubeconfig service-account";
const SECRET_ENDINGS: &str = "env pem key p12 pfx jks keystore kdbx ppk tfvars tfstate ovpn";
/// The hidden names that are known to hold secrets, beside `.env` and its variants.
const HIDDEN_SECRETS: &str = ".envrc .npmrc .netrc .pypirc .pgpass .git-credentials .htpasswd .dev.vars .vault-token .ssh \
    .aws .gnupg .kube";
/// Each agent's folder, with the files in it that can switch a hook off.
const HOOK_SETTINGS: [(&str, &str); 4] = [
    (".claude", "settings.json settings.local.json"),
    (".codex", "hooks.json config.toml"),
    (".gemini", "settings.json"),
    (".cursor", "hooks.json"),
];
/// A command line that names more is never taken to stay in the project.
const MOST_PATHS: usize = 200;
/// A search of more files is not held against the rules file by file.
const MOST_SEARCHED: usize = 5000;
/// Nor is one of more than these looked through for secrets.
const MOST_SCANNED: usize = 50_000;

/// Whether a path, as seen from the project, is hidden or is named as keys and passwords are.
pub fn is_secret(path: &str) -> bool {
    let is_hidden = |part: &str| part.starts_with('.') && !matches!(part, "." | "..") && !among(part, ORDINARY);
    path.to_lowercase().split('/').any(is_hidden) || is_named_as_a_secret(path)
}

/// Being hidden is not enough, since nearly every project has hidden files for a search to come upon.
fn is_named_as_a_secret(path: &str) -> bool {
    path.to_lowercase().split('/').any(|part| {
        let stem = part.trim_start_matches('.').split('.').next().unwrap_or_default();
        let ending = part.rsplit_once('.').map(|it| it.1);
        let is_a_variant = part.starts_with(".env.") && !ending.is_some_and(|it| among(it, "example sample template"));
        is_a_variant
            || among(part, HIDDEN_SECRETS)
            || among(stem, SECRET_STEMS)
            || ending.is_some_and(|it| among(it, SECRET_ENDINGS))
    })
}

pub(super) fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The files that a call may name, by their real paths.
#[derive(Default)]
pub(in crate::gate) struct Named {
    pub paths: Vec<String>,
    /// Those of them that a command line redirects to or from.
    pub redirected: Vec<String>,
    /// It may reach others too, which cannot be told from its words.
    is_open: bool,
    runs_sayso: bool,
    /// Where it finds files to show that it does not name.
    sources: Vec<Source>,
}

impl Gate<'_> {
    fn agents_home(&self) -> String {
        let own = || self.policy.disk.as_ref().map_or("/~".into(), |disk| disk.real_path("~"));
        self.hook.map(|hook| hook.home.clone()).filter(|it| it.starts_with('/')).unwrap_or_else(own)
    }

    /// `path` from the root, by its spelling alone.
    fn whole_path(&self, path: &str, cwd: &str) -> String {
        let from_home = ["~", "$HOME", "${HOME}"].iter().find(|home| is_below(path, home));
        match from_home {
            Some(home) => format!("{}{}", self.agents_home(), &path[home.len()..]),
            // Somebody else's home.
            None if path.starts_with('~') => format!("/{path}"),
            None if path.starts_with('/') => path.into(),
            None => format!("{cwd}/{path}"),
        }
    }

    pub(in crate::gate) fn agents_path(&self, path: &str, cwd: Option<&str>) -> String {
        let whole = self.whole_path(path, cwd.or(self.workspace).unwrap_or("."));
        let real = |path: &str| normal(&self.policy.disk.as_ref().map_or(path.into(), |disk| disk.real_path(path)));
        if whole.contains("..") { real(&real(&whole)) } else { real(&whole) }
    }

    /// A real `path` as seen from the project, if it is in there.
    pub(in crate::gate) fn below_project<'p>(&self, path: &'p str) -> Option<&'p str> {
        let rest = path.strip_prefix(self.workspace.filter(|project| is_below(path, project))?)?;
        Some(rest.trim_start_matches('/')).map(|rest| if rest.is_empty() { "." } else { rest })
    }

    pub(in crate::gate) fn named_files(&self, tool: &str, args: &Value) -> Named {
        match (tool, &args["path"]) {
            (SHELL, _) => self.named_by_a_command(args),
            (READ | WRITE | EDIT, paths) => {
                let paths = paths.as_array().map_or(std::slice::from_ref(paths), Vec::as_slice).iter();
                let paths: Vec<_> = paths.filter_map(Value::as_str).map(|path| self.agents_path(path, None)).collect();
                let leaves = |glob: &str| is_secret(glob) || glob.starts_with(['/', '~']) || glob.contains("..");
                // A search's glob brings in the files that Git ignores, too.
                let is_wide = |glob: &str| !args["pattern"].is_null() && !is_narrow(glob);
                let is_open = args["glob"]
                    .as_str()
                    .is_some_and(|glob| is_wide(glob) || glob.split([',', ' ', '{', '}']).any(leaves));
                let reach = match args["glob"].as_str().map(|glob| (glob, glob.rsplit_once('.'))) {
                    None => Reach::Unignored,
                    Some((glob, Some((_, endings)))) if is_narrow(glob) && !glob.starts_with('!') => {
                        Reach::Matching(format!("*.{endings}"))
                    }
                    Some(_) => Reach::All,
                };
                let searched = paths.iter().filter(|_| !args["pattern"].is_null());
                let sources = searched.map(|it| Source::Search { folder: it.clone(), reach: reach.clone() }).collect();
                Named { paths, is_open, sources, ..Named::default() }
            }
            _ => Named { is_open: true, ..Named::default() },
        }
    }

    /// Any word may be a path, from any folder that the line has been in.
    fn named_by_a_command(&self, args: &Value) -> Named {
        let mut folders = vec![self.agents_path(args["cwd"].as_str().unwrap_or("."), None)];
        let mut named = Named { paths: folders.clone(), is_open: args["unsandboxed"] == true, ..Named::default() };
        let Some(line) = args["command"].as_str().and_then(shell::parse) else {
            return Named { is_open: true, ..named };
        };
        for command in &line.commands {
            let real = |text: &str| Vec::from_iter(folders.iter().map(|cwd| self.agents_path(text, Some(cwd))));
            let words = command.assignments.iter().chain(command.words.iter().skip(1)).chain(command.redirections());
            let first = named.paths.len();
            for word in words {
                let is_wide = || !is_narrow(&word.text) || word.text.contains('{') || word.text.contains("**");
                named.is_open |= word.expands || word.is_pattern && is_wide();
                let room = MOST_PATHS.saturating_sub(named.paths.len()) + 1;
                named.paths.extend(possible_paths(&word.text).take(room).flat_map(real));
                if word.is_pattern && named.paths.len() <= MOST_PATHS {
                    named.paths.extend(folders.iter().flat_map(|cwd| self.matching_files(&word.text, cwd)));
                }
                named.is_open |= named.paths.len() > MOST_PATHS;
            }
            named.redirected.extend(command.redirections().flat_map(|word| real(&word.text)));
            named.sources.extend(self.sources(command, &folders, &named.paths[first..]));
            named.runs_sayso |= command.program() == "sayso";
            if among(command.program(), "cd pushd popd") {
                match &command.words[1..] {
                    [folder] if !folder.text.starts_with(['-', '+']) && folders.len() < 8 => {
                        folders.extend(real(&folder.text));
                    }
                    _ => named.is_open = true,
                }
            }
        }
        named
    }

    /// The real paths that the shell would put in a pattern's place. Past [`MOST_PATHS`], only some of them.
    fn matching_files(&self, pattern: &str, cwd: &str) -> Vec<String> {
        let Some(disk) = &self.policy.disk else { return Vec::new() };
        let mut found = vec![String::new()];
        for part in self.whole_path(pattern, cwd).split('/').skip(1) {
            let glob = Pattern::new(part).ok().filter(|_| part.contains(['*', '?', '[']));
            let names = |folder: &str| match &glob {
                Some(glob) => {
                    let is_meant = |name: &String| {
                        name == part || glob.matches(name) && (part.starts_with('.') || !name.starts_with('.'))
                    };
                    disk.names_in(&format!("{folder}/")).into_iter().filter(is_meant).collect()
                }
                None => vec![part.to_owned()],
            };
            let below = |folder: &String| Vec::from_iter(names(folder).iter().map(|name| format!("{folder}/{name}")));
            found = found.iter().flat_map(below).take(MOST_PATHS + 1).collect();
        }
        let is_cut = found.len() > MOST_PATHS;
        found.iter().filter(|path| is_cut || disk.exists(path)).map(|path| self.agents_path(path, None)).collect()
    }

    pub(super) fn is_folder(&self, real_path: &str) -> bool {
        self.policy.disk.as_ref().is_some_and(|disk| disk.exists(&format!("{real_path}/.")))
    }

    /// What a rule on reading is held against: each file that the call names, a folder with its `/` too, and the glob of
    /// a search below its folder.
    pub(in crate::gate) fn paths_read(&self, named: &Named, glob: Option<&str>) -> Vec<String> {
        let forms = |path: &String| {
            let own = self.below_project(path).unwrap_or(path);
            let folder = (own != "." && self.is_folder(path)).then(|| format!("{own}/"));
            [Some(own.to_owned()), folder, glob.map(|glob| normal(&format!("{own}/{glob}")))]
        };
        BTreeSet::from_iter(&named.paths).into_iter().flat_map(forms).flatten().collect()
    }

    /// Every file that a search or Git may show, as rules see it. `None` if there are too many.
    pub(in crate::gate) fn files_shown(&self, named: &Named) -> Option<Vec<String>> {
        self.files_of(&named.sources, MOST_SEARCHED)
    }

    /// Whether all the files that a call names are ordinary ones in the project, and it comes upon no secret.
    pub(in crate::gate) fn stays_in_project(&self, tool: &str, args: &Value) -> bool {
        let Named { paths, is_open, sources, .. } = self.named_files(tool, args);
        let (home, guarded) = (self.agents_home(), self.guarded());
        let is_ordinary = |path: &String| {
            let is_plain = |own: &str| {
                !is_secret(own) && (matches!(tool, READ | SHELL) || !own.to_lowercase().contains(".github"))
            };
            self.below_project(path).is_some_and(is_plain)
                && !(tool == READ && guarded.iter().any(|it| is_below(it, path) && !is_secret(&it[path.len()..])))
        };
        // An agent that is started in the home folder has no project.
        let has_project = self.workspace.is_some_and(|project| !is_below(&home, project));
        let shows_no_secret =
            || self.files_of(&sources, MOST_SCANNED).is_some_and(|all| !all.iter().any(|it| is_named_as_a_secret(it)));
        has_project && !is_open && !paths.is_empty() && paths.iter().all(is_ordinary) && shows_no_secret()
    }

    /// Sayso's home first.
    fn guarded(&self) -> Vec<String> {
        let own = self.hook.into_iter().flat_map(|hook| &hook.guarded).filter(|it| it.len() > 1).cloned();
        self.policy.disk.iter().map(|disk| disk.home()).chain(own).collect()
    }

    /// Whether a call names Sayso's home, the `sayso` command, or a hook's settings.
    pub(in crate::gate) fn touches_the_gate(&self, tool: &str, args: &Value) -> bool {
        let guarded: Vec<_> = self.guarded().iter().map(|it| it.to_lowercase()).collect();
        let workspace = guarded.first().map(|home| format!("{home}/workspace")).unwrap_or_default();
        let is_guarded = |path: &str, with_folders: bool| {
            let path = path.to_lowercase();
            let (folder, name) = path.rsplit_once('/').unwrap_or_default();
            let is_a_setting = |(own, files): &(&str, &str)| {
                with_folders && name == *own || folder.rsplit('/').next() == Some(own) && among(name, files)
            };
            HOOK_SETTINGS.iter().any(is_a_setting)
                || guarded
                    .iter()
                    .any(|it| is_below(&path, it) && !(is_below(&path, &workspace) && workspace.starts_with(it)))
        };
        let named = self.named_files(tool, args);
        // A path may also stand inside a script that is an argument, or in any input of an unknown tool.
        let text = match tool {
            SHELL => args["command"].as_str().unwrap_or_default().into(),
            OTHER => args["input"].to_string(),
            _ => String::new(),
        };
        let cwd = self.whole_path(args["cwd"].as_str().unwrap_or("."), self.workspace.unwrap_or("."));
        let mut pieces = text.split(|c: char| c.is_whitespace() || "'\"`\\;&|<>()=,:[]".contains(c));
        named.runs_sayso
            || named.paths.iter().any(|path| is_guarded(path, true))
            || pieces.any(|piece| {
                let is_a_path = piece.contains('/') && is_guarded(&normal(&self.whole_path(piece, &cwd)), false);
                is_a_path || piece.trim_start_matches(['$', '{']).starts_with("SAYSO_HOME") && piece.starts_with('$')
            })
    }
}

/// The word itself, and what follows the name in `--file=x`, `-fx`, `NAME=x` and `HEAD:x`.
fn possible_paths(word: &str) -> impl Iterator<Item = &str> {
    let joined = word.strip_prefix('-').map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric()));
    let values = word.split(['=', ':']).skip(1).chain(joined.filter(|_| !word.starts_with("--")));
    let own = (!word.starts_with('-')).then_some(word);
    own.into_iter().chain(values.filter(|_| !word.contains(' '))).filter(|it| !it.is_empty())
}

/// Whether a pattern can match only kinds of file that hold no settings, as `src/*.rs` and `*.{js,ts}` can.
fn is_narrow(pattern: &str) -> bool {
    let is_plain = |it: &str| !it.is_empty() && it.chars().all(char::is_alphanumeric) && !among(it, "json yaml yml");
    pattern.rsplit_once('.').is_some_and(|(stem, endings)| {
        let choices = endings.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        !stem.contains(['{', '[', '?', ',', ' '])
            && choices.map_or(is_plain(endings), |all| all.split(',').all(is_plain))
    })
}
