//! What a small encoder sees badly, and code sees at once. `xtask/tagger/features.py` does the same.

/// The fewest words of a repeat, and the most between its two copies.
const REPEATS: [(usize, usize); 3] = [(1, 0), (1, 3), (2, 8)];
const FURTHEST: usize = 14;
const MARKS_AT: usize = 2 * REPEATS.len();
pub(super) const FEATURES: usize = MARKS_AT + 4;

/// Whether a pause follows it, and whether its sentence ends.
pub(super) fn ends(word: &str) -> [bool; 2] {
    [word.ends_with([',', ';', ':', '—', '–', '…']), word.ends_with(['.', '?', '!'])]
}

/// For each word, whether it is in the first or the second copy of each kind of repeat, and the marks on both sides.
pub(super) fn features(words: &[&str]) -> Vec<[f32; FEATURES]> {
    let keys: Vec<_> = words.iter().map(|it| it.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")).collect();
    let mut found = vec![[0.0; FEATURES]; words.len()];
    for ((own, before), word) in found.iter_mut().zip(["."].iter().chain(words)).zip(words) {
        for (feature, is_so) in own[MARKS_AT..].iter_mut().zip([ends(before), ends(word)].concat()) {
            *feature = f32::from(u8::from(is_so));
        }
    }
    for distance in 1..=FURTHEST {
        let places = (0..words.len().saturating_sub(distance)).filter(|at| keys[*at] == keys[at + distance]);
        for run in places.collect::<Vec<_>>().chunk_by(|a, b| a + 1 == *b) {
            for (kind, (fewest, most)) in REPEATS.into_iter().enumerate() {
                for &at in run.iter().filter(|_| run.len() >= fewest && distance <= run.len() + most) {
                    (found[at][2 * kind], found[at + distance][2 * kind + 1]) = (1.0, 1.0);
                }
            }
        }
    }
    found
}

#[test]
fn both_copies_of_a_repeat_are_marked_by_how_near_they_are() {
    let found = features(&["How", "he,", "um,", "how", "he", "did", "did."]);
    assert_eq!(found[0], [0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    assert_eq!(found[2], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    assert_eq!(found[6], [0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
}
