//! Hashing and checking passwords with Argon2id.

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::Error;

const LENGTHS: std::ops::RangeInclusive<usize> = 10..=256;

/// One at a time, so that guesses cannot take the memory and the cores that runs need.
static TURN: Semaphore = Semaphore::const_new(1);

pub(crate) async fn hash(password: &str) -> Result<String, Error> {
    if !LENGTHS.contains(&password.chars().count()) {
        return Err(Error::Invalid(format!("a password has {} to {} characters", LENGTHS.start(), LENGTHS.end())));
    }
    let password = password.to_owned();
    let hashed = apart(move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()));
    hashed.await?.map_err(|error| Error::Internal(format!("the password cannot be hashed: {error}")))
}

/// With no hash it is false, and takes as long.
pub(crate) async fn verify(password: &str, hash: Option<String>) -> Result<bool, Error> {
    let password = password.to_owned();
    apart(move || match hash {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), hash.as_str()).is_ok(),
        None => {
            std::hint::black_box(Argon2::default().hash_password(password.as_bytes()).is_ok());
            false
        }
    })
    .await
}

async fn apart<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    let turn = TURN.acquire().await.map_err(|_| Error::stopping())?;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    done.await.map_err(|_| Error::stopping())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSWORD: &str = "correct horse";

    #[tokio::test]
    async fn a_password_is_salted_and_matches_only_its_own_hash() {
        let stored = hash(PASSWORD).await.unwrap();
        assert!(stored.starts_with("$argon2id$"), "{stored}");
        assert_ne!(hash(PASSWORD).await.unwrap(), stored);
        assert_eq!(verify(PASSWORD, Some(stored.clone())).await, Ok(true));
        assert_eq!(verify("Correct horse", Some(stored)).await, Ok(false));
        for unusable in [None, Some(String::new()), Some(PASSWORD.into())] {
            assert_eq!(verify(PASSWORD, unusable).await, Ok(false));
        }
    }

    #[tokio::test]
    async fn a_passwords_length_is_counted_in_characters() {
        for (length, is_taken) in [(9, false), (10, true), (256, true), (257, false)] {
            let refusal = Error::Invalid("a password has 10 to 256 characters".into());
            assert_eq!(hash(&"é".repeat(length)).await.err(), (!is_taken).then_some(refusal), "{length}");
        }
    }
}
