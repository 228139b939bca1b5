//! The coverage-guided fuzzer that `cargo xtask fuzz` builds and runs.
//!
//! With no `SAYSO_FUZZ_TARGET`, it writes each target's seeds to `corpus/TARGET` and prints the target's name. With one,
//! it goes on past a failure, and keeps in `findings` the first input that fails at each line of the code.
#![cfg(test)]
#![no_main]

use std::sync::{Mutex, OnceLock};
use std::{env, fs, panic};

use sayso_fuzz::{TARGETS, Target};

static TARGET: OnceLock<&Target> = OnceLock::new();
/// The place and the message of the last panic.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

fn begin() {
    let Ok(name) = env::var("SAYSO_FUZZ_TARGET") else {
        for target in &TARGETS {
            fs::create_dir_all(format!("corpus/{}", target.name)).unwrap();
            for (number, seed) in target.seeds().iter().enumerate() {
                fs::write(format!("corpus/{}/seed-{number}", target.name), seed).unwrap();
            }
            println!("{}", target.name);
        }
        std::process::exit(0);
    };
    TARGET.get_or_init(|| TARGETS.iter().find(|it| it.name == name).unwrap());
    // libFuzzer's own hook would abort on the panics of the CEL library, which Sayso catches.
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|it| format!("{}-{}", it.file().replace('/', "-"), it.line()));
        *PANIC.lock().unwrap() = (place.unwrap_or_default(), panic.to_string());
    }));
}

libfuzzer_sys::fuzz_target!(init: begin(), |input: &[u8]| {
    let target = TARGET.get().unwrap();
    if panic::catch_unwind(|| target.check(input)).is_err() {
        let (place, message) = PANIC.lock().unwrap().clone();
        let file = format!("findings/{}-{place}", target.name);
        if !fs::exists(&file).unwrap() {
            fs::write(format!("{file}.txt"), message).and_then(|()| fs::write(file, input)).unwrap();
        }
    }
});
