//! Keeps what the model has read, so that a prompt which begins like an earlier one is read only from where it differs.
//!
//! Whole prompts are kept in memory. The system text and tools of a request with tools are kept longest, and on disk
//! too, a page to a file. Nobody's messages reach the disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sayso_inference::{PAGE, common_prefix};

use super::network::Memory;
use super::{files_in, hash};

/// About 11,000 tokens of the default model. The latest call's are kept even if they are more.
const MOST_BYTES: usize = 768 << 20;
const MOST_PROMPTS: usize = 16;
const MOST_TOOL_LISTS: usize = 4;
const MOST_DISK_BYTES: u64 = 1 << 30;

pub(super) struct Warm {
    /// Both oldest first.
    prompts: Vec<Memory>,
    tool_lists: Vec<Memory>,
    blank: Memory,
    folder: PathBuf,
    /// Differs for any two models that would read the same tokens differently.
    model: String,
}

impl Warm {
    pub fn new(blank: Memory, folder: PathBuf, model: String) -> Self {
        Self { prompts: Vec::new(), tool_lists: Vec::new(), blank, folder, model }
    }

    /// How many tokens [`Self::recall`] would leave to be read.
    pub fn unread(&self, prompt: &[u32], lasting: usize) -> usize {
        let shared = self.prompts.iter().chain(&self.tool_lists).map(|it| common_prefix(it.tokens(), prompt));
        let known = shared.max().unwrap_or(0);
        let on_disk = self.pages(&prompt[..lasting]).skip(known / PAGE).take_while(|(_, path)| path.is_file()).count();
        prompt.len() - known.max((known / PAGE + on_disk) * PAGE)
    }

    /// The longest known beginning of `prompt`, whose first `lasting` tokens are the system text and tools.
    pub fn recall(&self, prompt: &[u32], lasting: usize) -> Memory {
        let shared = |memory: &&Memory| common_prefix(memory.tokens(), prompt);
        let mut memory = self.prompts.iter().chain(&self.tool_lists).max_by_key(shared).unwrap_or(&self.blank).clone();
        memory.truncate(shared(&&memory));
        let Memory::Paged(paged) = &mut memory else { return memory };
        for (tokens, path) in self.pages(&prompt[..lasting]).skip(paged.tokens().len() / PAGE) {
            if File::open(path).and_then(|mut file| paged.load_page(tokens, &mut file)).is_err() {
                break;
            }
        }
        memory
    }

    pub fn keep(&mut self, memory: Memory, lasting: usize) {
        if lasting > 0 {
            let mut tools = memory.clone();
            tools.truncate(lasting);
            if let Err(error) = self.save(&tools) {
                tracing::debug!("cannot keep the start of a prompt in `{}`: {error}", self.folder.display());
            }
            add(&mut self.tool_lists, tools, MOST_TOOL_LISTS);
        }
        if memory.tokens().len() > lasting {
            add(&mut self.prompts, memory, MOST_PROMPTS);
        }
        while Memory::bytes(self.prompts.iter().chain(&self.tool_lists)) > MOST_BYTES {
            let Some(list) = [&mut self.prompts, &mut self.tool_lists].into_iter().find(|it| it.len() > 1) else {
                break;
            };
            list.remove(0);
        }
    }

    /// Each whole page of `tokens`, and its file, whose name depends on all the tokens up to its end.
    fn pages<'a>(&self, tokens: &'a [u32]) -> impl Iterator<Item = (&'a [u32; PAGE], PathBuf)> {
        tokens.as_chunks().0.iter().scan(self.model.clone(), |name, page| {
            *name = hash(format!("{name}{page:?}"));
            Some((page, self.folder.join(format!("{name}.page"))))
        })
    }

    fn save(&self, memory: &Memory) -> io::Result<()> {
        let Memory::Paged(memory) = memory else { return Ok(()) };
        let (pages, mut has_grown): (Vec<_>, _) = (self.pages(memory.tokens()).collect(), false);
        // From the end, so that a page is never older than one that is useless without it.
        for (index, (_, path)) in pages.iter().enumerate().rev() {
            let bytes = memory.page(index).unwrap_or_default();
            if !fs::metadata(path).is_ok_and(|it| it.len() == bytes.len() as u64) {
                self.write(path, bytes)?;
                has_grown = true;
            }
            File::open(path)?.set_modified(SystemTime::now())?;
        }
        if has_grown { self.trim() } else { Ok(()) }
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        sayso_unix::create_private_folder(&self.folder)?;
        // If this process dies, the leftover is trimmed like any other page.
        let partial = path.with_extension(format!("{}.page", std::process::id()));
        let mut file = File::create(&partial)?;
        file.write_all(bytes).and_then(|()| file.sync_data()).and_then(|()| fs::rename(&partial, path)).inspect_err(
            |_| {
                let _ = fs::remove_file(&partial);
            },
        )
    }

    fn trim(&self) -> io::Result<()> {
        let stamped = |path: PathBuf| path.metadata().ok().map(|it| (it.modified().ok(), it.len(), path));
        let mut files: Vec<_> = files_in(&self.folder, "page").into_iter().filter_map(stamped).collect();
        files.sort();
        let mut total = 0;
        files.iter().rev().try_for_each(|(_, bytes, path)| {
            total += bytes;
            if total > MOST_DISK_BYTES { fs::remove_file(path) } else { Ok(()) }
        })
    }
}

fn add(list: &mut Vec<Memory>, memory: Memory, most: usize) {
    // A reading that was broken off must not take the place of a longer one.
    let memory = list.iter().find(|older| older.tokens().starts_with(memory.tokens())).cloned().unwrap_or(memory);
    list.retain(|older| !memory.tokens().starts_with(older.tokens()));
    list.push(memory);
    list.drain(..list.len().saturating_sub(most));
}
