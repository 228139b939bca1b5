//! Feeds the model a prompt and then a reply as it grows, in as few passes as it can.
//!
//! A pass over a few tokens takes little longer than a pass over one. So tokens are read only when scores are wanted,
//! and each pass also reads a guess at what comes next, copied from wherever the latest tokens came before. While the
//! guess holds, its scores are already there.

use std::io;
use std::time::{Duration, Instant};

use parking_lot::{FairMutex, FairMutexGuard};
use sayso_inference::{Scores, common_prefix};

use super::network::{Memory, Network};

/// More at a time would not fit the CPU's cache.
const CHUNK: usize = 64;
/// The kernels take this many tokens at once, so a guess makes a pass up to a multiple of it.
const STRIDE: usize = 4;
/// After this many tokens that match, a guess is longer.
const SURE_MATCH: usize = 4;
/// How long a call keeps the network while another waits for it. A chunk takes about as long on a small machine.
const TIME_SLICE: Duration = Duration::from_secs(1);

/// Whoever waits for the reply.
pub(super) trait Listener: Sync {
    fn is_gone(&self) -> bool;
    /// Whole characters only.
    fn text(&self, text: &str);
}

pub(super) struct Reader<'a> {
    network: FairMutexGuard<'a, Network>,
    /// When this call last got the network.
    since: Instant,
    listener: &'a dyn Listener,
    /// The prompt and the reply so far. It only grows.
    pub tokens: Vec<u32>,
    /// It may be behind `tokens`, or hold a guess.
    pub memory: Memory,
    /// What follows each of the last tokens in `memory`.
    scores: Vec<Scores>,
    pub passes: usize,
}

impl<'a> Reader<'a> {
    /// Waits for its first time slice.
    pub fn new(network: &'a FairMutex<Network>, listener: &'a dyn Listener, tokens: Vec<u32>, memory: Memory) -> Self {
        let network = network.lock();
        Self { network, since: Instant::now(), listener, tokens, memory, scores: Vec::new(), passes: 0 }
    }

    pub fn read_all(&mut self) -> io::Result<()> {
        self.read(self.tokens.len() - self.memory.tokens().len())
    }

    fn read(&mut self, count: usize) -> io::Result<()> {
        let unread = self.tokens[self.memory.tokens().len()..][..count].to_vec();
        unread.chunks(CHUNK).try_for_each(|chunk| self.pass(chunk, 0).map(drop))
    }

    fn pass(&mut self, tokens: &[u32], wanted: usize) -> io::Result<Vec<Scores>> {
        if self.since.elapsed() >= TIME_SLICE {
            FairMutexGuard::bump(&mut self.network);
            self.since = Instant::now();
        }
        self.network.read(tokens, wanted, &mut self.memory, &|| self.listener.is_gone())
    }

    /// For the token after `tokens`.
    pub fn scores(&mut self) -> io::Result<&Scores> {
        let known = common_prefix(self.memory.tokens(), &self.tokens);
        if known < self.tokens.len() || self.memory.tokens().len() - known >= self.scores.len() {
            self.scores.clear();
            self.memory.truncate(known.min(self.tokens.len() - 1));
            self.read((self.tokens.len() - 1 - self.memory.tokens().len()) / CHUNK * CHUNK)?;
            let unread = &self.tokens[self.memory.tokens().len()..];
            let guess = guess(&self.tokens, unread.len());
            self.scores = self.pass(&[unread, guess].concat(), 1 + guess.len())?;
            self.passes += 1;
        }
        let ahead = self.memory.tokens().len() - self.tokens.len();
        Ok(&self.scores[self.scores.len() - 1 - ahead])
    }
}

/// What came after the longest, and then the latest, earlier run of the tokens that `tokens` ends with.
fn guess(tokens: &[u32], unread: usize) -> &[u32] {
    let matching = |end: &usize| {
        let pairs = tokens[..*end].iter().rev().zip(tokens.iter().rev());
        pairs.take(2 * SURE_MATCH).take_while(|(earlier, latest)| earlier == latest).count()
    };
    let candidates = (1..tokens.len()).filter(|end| tokens[end - 1] == tokens[tokens.len() - 1]);
    let Some(end) = candidates.max_by_key(matching).filter(|_| unread <= 2 * STRIDE) else { return &[] };
    let length = match matching(&end) {
        ..2 => 1,
        2..SURE_MATCH => (unread + 1).next_multiple_of(STRIDE) - unread,
        _ => (unread + STRIDE).next_multiple_of(STRIDE) - unread,
    };
    &tokens[end..tokens.len().min(end + length)]
}
