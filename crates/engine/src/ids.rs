//! New identifiers and secrets, and the engine's clock.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use sayso_machine::id::RunId;
use sayso_store::Millis;

use crate::Error;

/// Crockford's base 32, which has no look-alike letters.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// `prefix`, the time, and 35 random bits. Ids sort by time, which keeps the store's indexes compact.
pub fn new_id(prefix: char) -> String {
    let random = uuid::Uuid::new_v4().as_u128() & ((1 << 35) - 1);
    let bits = u128::from(Timestamp::now().as_second().unsigned_abs()) << 35 | random;
    std::iter::once(prefix)
        .chain((0..14).rev().map(|at| char::from(DIGITS[(bits >> (at * 5)) as usize & 31])))
        .collect()
}

pub(crate) fn new_run() -> RunId {
    RunId::new(new_id('r'))
}

pub(crate) fn random_key() -> Result<[u8; 32], Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| Error::Internal(format!("no random numbers: {error}")))?;
    Ok(bytes)
}

/// 256 random bits, safe in a header and in an address.
pub(crate) fn secret() -> Result<String, Error> {
    Ok(URL_SAFE_NO_PAD.encode(random_key()?))
}

/// The time, to the millisecond that the store keeps, so that a replayed run equals the live one.
pub(crate) fn now() -> Timestamp {
    from_millis(Timestamp::now().as_millisecond())
}

pub(crate) fn from_millis(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or(Timestamp::MAX)
}

/// Rounded up, so that a timer never wakes its run early.
pub(crate) fn due_millis(at: Timestamp) -> Millis {
    at.as_millisecond() + Millis::from(at.subsec_nanosecond() % 1_000_000 > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_is_never_due_early() {
        for (nanoseconds, due) in [(0, 5000), (1, 5001), (1_000_000, 5001), (999_999_999, 6000)] {
            assert_eq!(due_millis(Timestamp::new(5, nanoseconds).unwrap()), due, "{nanoseconds}");
        }
    }
}
