//! Speech to text, by the embedded Whisper or by a service with OpenAI's transcription route.

use std::time::Duration;

use sayso_config::VoiceConfig;
use sayso_policy::secrets;
use sayso_text::show;
use sayso_workflow::digest;
use serde_json::Value;

use crate::hosted::{LARGEST_REPLY, client, too_large};
use crate::hub::{Hub, WHISPER_SMALL, missing};
use crate::{Download, Environment, ModelError, ProgressBoard};

const OPENAI_HOST: &str = "api.openai.com";
const OPENAI_MODEL: &str = "gpt-transcribe";
/// OpenAI's former model, whose name the servers that imitate its route answer to.
const USUAL_MODEL: &str = "whisper-1";
const HOSTED_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Speech {
    config: VoiceConfig,
    environment: Environment,
    board: ProgressBoard,
    /// The embedded model takes every core, so recordings take turns.
    turn: tokio::sync::Mutex<()>,
}

impl Speech {
    pub(crate) fn new(config: &VoiceConfig, environment: &Environment, board: &ProgressBoard) -> Self {
        Self {
            config: config.clone(),
            environment: environment.clone(),
            board: board.clone(),
            turn: Default::default(),
        }
    }

    /// What the next recording would have to wait for.
    pub fn pending_download(&self) -> Option<Download> {
        let (hub, name) = (Hub::new(&self.environment), WHISPER_SMALL.name());
        let folder = hub.folder(&WHISPER_SMALL);
        let bytes = missing(WHISPER_SMALL.files, &folder).iter().map(|file| file.bytes).sum();
        let is_needed = self.config.base_url.is_none() && bytes > 0 && hub.may_download(name, &folder).is_ok();
        is_needed.then(|| Download { name: name.into(), bytes: Some(bytes) })
    }

    /// The words in an Ogg Opus recording. One with none is an error.
    pub async fn transcribe(&self, audio: Vec<u8>) -> Result<String, ModelError> {
        let text = match &self.config.base_url {
            Some(base_url) => self.hosted(base_url, &audio).await?,
            None => {
                let (_alone, hub) = (self.turn.lock().await, Hub::new(&self.environment));
                crate::embedded::transcribe(audio, self.config.clone(), hub, self.board.job()).await?
            }
        };
        if !text.contains(char::is_alphanumeric) {
            return Err(ModelError::Recording("holds no speech".into()));
        }
        Ok(text.trim().into())
    }

    async fn hosted(&self, base_url: &str, audio: &[u8]) -> Result<String, ModelError> {
        let url = reqwest::Url::parse(&format!("{}/audio/transcriptions", base_url.trim_end_matches('/')))
            .map_err(|error| ModelError::failed("`base_url` under `[voice]`", error))?;
        let name = self.config.name.as_deref().unwrap_or(default_model(&url));
        let failed = |error: reqwest::Error| ModelError::failed(name, show::root_cause(&error.without_url()));
        let terms = self.config.terms.join(", ");
        let language = if name.contains(OPENAI_MODEL) { "languages[]" } else { "language" };
        let fields = [("model", name), ("prompt", &terms), (language, self.config.language.as_deref().unwrap_or(""))];
        let (boundary, body) = form(&fields, audio);
        let mut request = client(&url).map_err(failed)?.post(url).timeout(HOSTED_TIMEOUT);
        if let Some(variable) = &self.config.api_key_env {
            let missing = || ModelError::MissingKey { provider: name.into(), variable: variable.clone() };
            let key = self.environment.get(variable).ok_or_else(missing)?;
            secrets::register(&key);
            request = request.bearer_auth(key);
        }
        let request = request.header("content-type", format!("multipart/form-data; boundary={boundary}"));
        let (mut response, mut reply) = (request.body(body).send().await.map_err(failed)?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            reply.extend_from_slice(&chunk);
            if reply.len() > LARGEST_REPLY {
                return Err(too_large(name));
            }
        }
        let (status, reply) = (response.status(), serde_json::from_slice::<Value>(&reply).unwrap_or_default());
        reply["text"].as_str().filter(|_| status.is_success()).map(Into::into).ok_or_else(|| {
            let why = secrets::mask(reply["error"]["message"].as_str().unwrap_or("no transcript"));
            ModelError::failed(name, format!("{} ({status}); see `[voice]` in sayso.toml", show::clip(&why, 200)))
        })
    }
}

fn default_model(url: &reqwest::Url) -> &'static str {
    if url.host_str() == Some(OPENAI_HOST) { OPENAI_MODEL } else { USUAL_MODEL }
}

/// A multipart body and its boundary, which is the recording's hash and so cannot occur in it.
fn form(fields: &[(&str, &str)], audio: &[u8]) -> (String, Vec<u8>) {
    let boundary: String = digest::of_bytes(audio).chars().rev().take(40).collect();
    let opening = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
    let field = |(name, value): &(&str, &str)| format!("{opening}\"{name}\"\r\n\r\n{value}\r\n");
    let mut head: String = fields.iter().filter(|(_, value)| !value.is_empty()).map(field).collect();
    head += &format!("{opening}\"file\"; filename=\"voice.ogg\"\r\nContent-Type: audio/ogg\r\n\r\n");
    let body = [head.as_bytes(), audio, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
    (boundary, body)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_openai_itself_defaults_to_its_new_model() {
        let default = |url: &str| super::default_model(&url.parse().unwrap());
        assert_eq!(["https://api.openai.com/v1", "http://localhost/v1"].map(default), ["gpt-transcribe", "whisper-1"]);
    }
}
