//! The hosted path against real servers on loopback, llama.cpp's and Ollama, with SmolLM2-135M behind them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use sayso_config::{Config, ModelConfig, Provider};
use sayso_models::{Cx, Message, ModelError, ModelRole, Models, Reply, Request, Shape, ToolChoice, ToolSpec};
use sayso_testkit::Process;
use serde_json::json;
use tempfile::TempDir;

use crate::outside::installed;

/// The model's own template knows no tools. This one refuses roles that do not alternate, as Gemma's does.
const JINJA: &str = include_str!("model_servers/tools.jinja");
const GO_TEMPLATE: &str = include_str!("model_servers/tools.gotmpl");

struct Ollama {
    process: Option<Process>,
    url: String,
    home: TempDir,
}

impl Ollama {
    /// It converts the model to GGUF, and has it as `plain`, and as `tools` with a template that takes them.
    fn start() -> Self {
        let home = TempDir::new().unwrap();
        let ollama = |host: &str, args: &[&str]| {
            let mut command = Command::new(installed("ollama/bin/ollama"));
            command.env_clear().env("HOME", home.path()).env("OLLAMA_NO_CLOUD", "1").env("OLLAMA_HOST", host);
            Process::spawn(command.args(args).current_dir(home.path()))
        };
        let mut process = ollama("127.0.0.1:0", &["serve"]);
        let url = address(&mut process, "Listening on 127.0.0.1:");
        let source = installed("smollm2").display().to_string();
        for (name, from, template) in [("plain", source.as_str(), "{{ .Prompt }}"), ("tools", "plain", GO_TEMPLATE)] {
            let file = format!("FROM {from}\nPARAMETER temperature 0\nTEMPLATE \"\"\"{template}\"\"\"\n");
            fs::write(home.path().join("Modelfile"), file).unwrap();
            ollama(&url, &["create", name]).finish().ok();
        }
        Self { process: Some(process), url, home }
    }

    fn gguf(&self) -> PathBuf {
        let blobs = fs::read_dir(self.home.path().join(".ollama/models/blobs")).unwrap();
        let is_gguf = |path: &PathBuf| fs::read(path).unwrap().starts_with(b"GGUF");
        blobs.map(|blob| blob.unwrap().path()).find(is_gguf).unwrap()
    }
}

impl Drop for Ollama {
    /// Asked to end, it ends the process that runs the model too.
    fn drop(&mut self) {
        self.process.take().map(Process::terminate);
    }
}

pub fn address(server: &mut Process, before_port: &str) -> String {
    server.wait_for_stderr(before_port);
    let port: String = server.wait_for_stderr("\n").chars().take_while(char::is_ascii_digit).collect();
    format!("http://127.0.0.1:{port}")
}

pub fn models(provider: Provider, url: &str, name: &str, context_tokens: Option<usize>) -> Arc<Models> {
    let (base_url, name) = (Some(url.into()), Some(name.into()));
    let model = ModelConfig { provider, base_url, name, context_tokens, ..Default::default() };
    Models::new(&Config { model, ..Default::default() })
}

async fn ask(models: &Models, request: Request, is_streamed: bool) -> Result<Reply, ModelError> {
    let heard = Arc::new(Mutex::new(String::new()));
    let sink = heard.clone();
    let cx = Cx::default().streaming(move |text| sink.lock().unwrap().push_str(text));
    let reply = models.generate(ModelRole::Planner, request, &if is_streamed { cx } else { cx.quiet() }).await?;
    println!("{reply:?}");
    assert!(reply.tokens > 0 && (!is_streamed || *heard.lock().unwrap() == reply.text));
    Ok(reply)
}

/// Two worked examples, without which so small a model calls nothing, and then a question about Oslo.
fn weather(choice: ToolChoice) -> Request {
    let schema = json!({
        "type": "object",
        "properties": {"city": {"type": "string", "enum": ["Rome", "Lima", "Oslo"]}},
        "required": ["city"],
    });
    let tools = vec![ToolSpec { name: "get.weather".into(), description: "The weather in a city".into(), schema }];
    let mut messages = vec![Message::user("Hello.")];
    for (city, sky) in [("Rome", "sunny"), ("Lima", "foggy")] {
        let call =
            sayso_models::ToolCall { name: "get.weather".into(), args: json!({"city": city}), ..Default::default() };
        messages.push(Message::user(format!("What is the weather in {city}?")));
        messages.extend([Message::calling("", vec![call.clone()]), Message::result(&call, sky)]);
        messages.push(Message::assistant(format!("It is {sky} in {city}.")));
    }
    messages.push(Message::user("What is the weather in Oslo?"));
    Request { messages, ..Request::new("Be brief.", "").shape(Shape::calls(tools, choice)).max_tokens(48) }
}

async fn calls_a_tool_and_reads_its_result(models: &Models) {
    for is_streamed in [false, true] {
        let reply = ask(models, weather(ToolChoice::Required), is_streamed).await.unwrap();
        let call = reply.calls[0].clone();
        assert_eq!((call.name.as_str(), &call.args), ("get.weather", &json!({"city": "Oslo"})));
        let mut request = weather(ToolChoice::Never);
        request.messages.extend([Message::calling("", vec![call.clone()]), Message::result(&call, "snowy")]);
        assert!(ask(models, request, is_streamed).await.unwrap().text.contains("snow"));
    }
    let schema = json!({"type": "object", "properties": {"big": {"type": "boolean"}}, "required": ["big"]});
    let reply = ask(models, Request::new("", "Is Oslo big?").shape(Shape::Json(schema)), false).await.unwrap();
    assert!(serde_json::from_str::<serde_json::Value>(&reply.text).unwrap()["big"].is_boolean());
}

/// Each digit is a token, so this passes Sayso's estimate and must be refused by the server.
async fn refuses_more_than_1024_tokens(models: &Models) {
    let error = ask(models, Request::new("", "7".repeat(2000)).max_tokens(1), false).await.unwrap_err().to_string();
    assert!(error.contains("`context_tokens`"), "{error}");
}

#[tokio::test]
async fn a_gguf_file_that_ollama_made_is_embedded() {
    let ollama = Ollama::start();
    let model = ModelConfig { path: Some(ollama.gguf()), ..Default::default() };
    let models = Models::new(&Config { model, ..Default::default() });
    let reply = ask(&models, Request::new("", "What is the capital of France?").max_tokens(20), true).await.unwrap();
    assert!(reply.text.contains("Paris") && !reply.truncated);
}

#[tokio::test]
async fn llama_cpp_takes_tools_and_results() {
    let ollama = Ollama::start();
    let mut command = Command::new(installed("llama.cpp/bin/llama-server"));
    command.args([
        "--port",
        "0",
        "--offline",
        "--ctx-size",
        "1024",
        "--temp",
        "0",
        "--jinja",
        "--chat-template",
        JINJA,
    ]);
    let mut server = Process::spawn(command.env_clear().arg("--model").arg(ollama.gguf()));
    let models = models(Provider::OpenAi, &address(&mut server, "listening on http://127.0.0.1:"), "any", None);
    calls_a_tool_and_reads_its_result(&models).await;
    refuses_more_than_1024_tokens(&models).await;
}

#[tokio::test]
async fn ollama_takes_tools_and_results_and_cuts_no_prompt() {
    let ollama = Ollama::start();
    let named = |name| models(Provider::Ollama, &ollama.url, name, Some(1024));
    calls_a_tool_and_reads_its_result(&named("tools")).await;
    refuses_more_than_1024_tokens(&named("tools")).await;
    let error = ask(&named("plain"), weather(ToolChoice::Auto), true).await.unwrap_err().to_string();
    assert!(error.contains("it must take tool calls"), "{error}");
}
