//! What a mask may hide, and edits that repeat one.

#![cfg(test)]

use sayso_policy::secrets::{hides_too_much, unmask};
use serde_json::json;

#[test]
fn a_mask_may_hide_a_credential_but_no_address_path_or_code() {
    for plain in
        ["hello", "https://a.example/?token=abc_DEF-1&x=1", "postgres://ann:sesame@db", "sk-0123456789abcdefgh"]
    {
        assert!(!hides_too_much(plain), "{plain}");
    }
    for odd in [
        "token=x@a.example,eve@other.example",
        "https://other.example:443#@good.example/",
        "https://token=.other.example/",
        "rm -r Bearer /home/ann/documents",
        "echo token=$(reboot)",
    ] {
        assert!(hides_too_much(odd), "{odd}");
    }
}

#[test]
fn an_edit_that_repeats_a_mask_keeps_the_value_behind_it() {
    let before = json!({ "to": "ann", "url": "a?token=sesame", "headers": { "x-api-key": "k", "n": "1" } });
    let mut edit = json!({ "to": "bo", "url": "a?token=[secret]", "headers": { "x-api-key": "[secret]", "n": "2" } });
    assert!(unmask(&mut edit, &before));
    assert_eq!(edit, json!({ "to": "bo", "url": "a?token=sesame", "headers": { "x-api-key": "k", "n": "2" } }));
    assert!(!unmask(&mut json!({ "url": "elsewhere?token=[secret]" }), &before));
}
