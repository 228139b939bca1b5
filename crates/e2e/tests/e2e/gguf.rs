//! Tiny GGUF models of each family, embedded and under llama.cpp's server.

use std::process::Command;

use sayso_config::{Config, ModelConfig, Provider};
use sayso_models::{Cx, ModelRole, Models, Request};
use sayso_testkit::{Process, TinyGguf};

use crate::model_servers::{address, models};
use crate::outside::installed;

#[tokio::test]
async fn each_family_reads_and_writes_the_same_tokens_as_under_llama_cpp() {
    let (folder, mut differing) = (tempfile::tempdir().unwrap(), Vec::new());
    for family in TinyGguf::FAMILIES {
        let path = folder.path().join(family);
        TinyGguf::new(family).write(&path);
        let mut command = Command::new(installed("llama.cpp/bin/llama-server"));
        command.args(["--port", "0", "--offline", "--temp", "0", "--jinja", "--flash-attn", "off", "--parallel", "1"]);
        command.args(["--cache-type-k", "f32", "--cache-type-v", "f32"]);
        let mut server = Process::spawn(command.env_clear().arg("--model").arg(&path));
        let theirs = models(Provider::OpenAi, &address(&mut server, "listening on http://127.0.0.1:"), "any", None);
        let ours = Models::new(&Config {
            model: ModelConfig { path: Some(path), ..Default::default() },
            ..Default::default()
        });
        let ask = async |models: &Models| {
            let request = Request::new("Be brief.", "Is there  another café, or 123 of them?").max_tokens(12);
            let reply = models.generate(ModelRole::Answerer, request, &Cx::default()).await.unwrap();
            (family, reply.tokens, reply.text)
        };
        differing.extend(Some((ask(&ours).await, ask(&theirs).await)).filter(|(ours, theirs)| ours != theirs));
    }
    assert_eq!(differing, []);
}
