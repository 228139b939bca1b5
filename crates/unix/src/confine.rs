//! Confines a command: Landlock keeps it to its folders, and seccomp from local sockets. Only Linux has them.

use std::io;
use std::path::Path;

use tokio::process::{Child, Command};

use crate::child::Group;

/// Every path is a real one, with no links.
pub struct Confinement<'a> {
    pub writable: &'a [&'a Path],
    /// It cannot be read or written, but for a writable folder inside it.
    pub hidden: &'a Path,
}

pub fn is_possible() -> bool {
    cfg_select! {
        target_os = "linux" => { linux::ruleset().is_ok() }
        _ => { false }
    }
}

impl Confinement<'_> {
    /// As [`Group::spawn`]. The limits hold for a thread and all that it starts, so one is made for the purpose.
    pub fn spawn(&self, command: &mut Command) -> io::Result<(Group, Child)> {
        let runtime = tokio::runtime::Handle::current();
        let spawn = || {
            let _inside = runtime.enter();
            self.enter().map_err(|error| io::Error::other(format!("it cannot be confined: {error}")))?;
            Group::spawn(command)
        };
        let ended =
            std::thread::scope(|scope| std::thread::Builder::new().spawn_scoped(scope, spawn).map(|it| it.join()));
        ended?.unwrap_or_else(|_| Err(io::Error::other("it cannot be confined")))
    }

    fn enter(&self) -> Result<(), Box<dyn std::error::Error>> {
        cfg_select! {
            target_os = "linux" => { linux::keep_to_folders(self).and_then(|()| linux::forbid_local_sockets()) }
            _ => { Err("this system has no way to".into()) }
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::error::Error;
    use std::fs;
    use std::path::{Path, PathBuf};

    use landlock::{
        ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
        RulesetError, Scope, path_beneath_rules,
    };
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };

    use super::Confinement;

    /// Before this one, of Linux 6.2, any file could still be truncated.
    const OLDEST: ABI = ABI::V3;
    const NEWEST: ABI = ABI::V6;
    /// Added to a system call's number, it names the same call on x86-64.
    const X32: i64 = 0x4000_0000;

    pub fn ruleset() -> Result<RulesetCreated, RulesetError> {
        let needed = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(OLDEST))?;
        needed
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(NEWEST))?
            .scope(Scope::Signal)?
            .create()
    }

    pub fn keep_to_folders(Confinement { writable, hidden }: &Confinement) -> Result<(), Box<dyn Error>> {
        let written = writable.iter().flat_map(|folder| all_but(folder, hidden)).chain(["/dev/null".into()]);
        let listed = writable.iter().filter(|folder| *folder != hidden);
        ruleset()?
            .add_rules(path_beneath_rules(all_but(Path::new("/"), hidden), AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(written, AccessFs::from_all(NEWEST)))?
            .add_rules(path_beneath_rules(listed, AccessFs::ReadDir))?
            .restrict_self()?;
        Ok(())
    }

    /// Landlock can only allow, so a folder that holds `hidden` is allowed entry by entry. A link would allow its target.
    fn all_but(folder: &Path, hidden: &Path) -> Vec<PathBuf> {
        if !hidden.starts_with(folder) {
            return vec![folder.into()];
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| folder != hidden);
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_symlink()));
        real.flat_map(|entry| all_but(&entry.path(), hidden)).collect()
    }

    pub fn forbid_local_sockets() -> Result<(), Box<dyn Error>> {
        let is_local = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX.try_into()?)?;
        // io_uring can open a socket with no such call.
        let calls =
            [(libc::SYS_socket, vec![SeccompRule::new(vec![is_local])?]), (libc::SYS_io_uring_setup, Vec::new())];
        let calls = calls.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
        let refusal = SeccompAction::Errno(libc::EACCES.try_into()?);
        let filter =
            SeccompFilter::new(calls.collect(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
        Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
    }
}
