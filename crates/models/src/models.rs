//! The one handle to every model: which serves each role, and the embedder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use sayso_config::{Config, ModelConfig, ModelRole, Provider};
use sayso_telemetry::Queue;
use sayso_telemetry::metrics::{MODEL_CALLS, MODEL_TOKENS};
use sayso_telemetry::trace::{Kind, Span};
use tokio::sync::watch;

use crate::embedded::Embedded;
use crate::fallback::WithFallback;
use crate::hosted::{Endpoint, Hosted, Service};
use crate::hub::{MINILM, Package, XLM_ROBERTA};
use crate::model::Absent;
use crate::scripted::Scripted;
use crate::speech::Speech;
use crate::{
    Cx, Download, Embedder, Environment, LanguageModel, ModelError, ModelKind, Progress, ProgressBoard, Reply, Request,
    Shape, Spoken, Tagger, Tags,
};

/// The embedded model is slow, so the last of these waits for minutes.
const MOST_EMBEDDED_CALLS: usize = 32;
const MOST_HOSTED_CALLS: usize = 1024;
const LONGEST_DOWNLOAD: Duration = Duration::from_secs(30 * 60);

pub struct Models {
    chosen: RwLock<Chosen>,
    /// `None` beside a model that a test supplied.
    embedded: Option<Embedded>,
    /// One that a test supplied.
    tagger: OnceLock<Arc<dyn Tagger>>,
    speech: Speech,
    cache_dir: PathBuf,
    board: ProgressBoard,
    /// The calls that have not been answered, once someone keeps count. See [`Models::queue`].
    queue: OnceLock<Queue>,
}

/// The language model of each role.
struct Chosen {
    model: Arc<dyn LanguageModel>,
    role_models: BTreeMap<ModelRole, Arc<dyn LanguageModel>>,
}

impl Chosen {
    fn new(config: &Config, environment: &Environment, embedded: &Embedded) -> Self {
        let alone = |table, config: &ModelConfig| -> Arc<dyn LanguageModel> {
            let service = match config.provider {
                Provider::None => return Arc::new(Absent(ModelError::NoModel)),
                Provider::Embedded => {
                    return embedded.language_model(config).unwrap_or_else(|error| Arc::new(Absent(error)));
                }
                Provider::OpenAi => Service::OPENAI,
                Provider::Anthropic => Service::ANTHROPIC,
                Provider::Gemini => Service::GEMINI,
                Provider::Ollama => Service::OLLAMA,
            };
            Arc::new(Hosted::new(Endpoint::new(service, table, config, environment)))
        };
        let fallback = config.fallback_model.as_ref().map(|config| alone("model.fallback", config));
        let build = |config: &ModelConfig| match (alone("model", config), &fallback) {
            (main, Some(fallback)) if main.kind() != ModelKind::None => {
                Arc::new(WithFallback::new(main, fallback.clone()))
            }
            (main, _) => main,
        };
        let role_models = config.role_models.iter().map(|(role, config)| (*role, build(config))).collect();
        Self { model: build(&config.model), role_models }
    }
}

impl Models {
    /// Instant: nothing is loaded or downloaded until it is needed.
    pub fn new(config: &Config) -> Arc<Self> {
        Self::with_environment(config, &Environment::process())
    }

    pub fn with_environment(config: &Config, environment: &Environment) -> Arc<Self> {
        let board = ProgressBoard::default();
        let embedded = Embedded::new(environment, &board);
        Arc::new(Self {
            chosen: RwLock::new(Chosen::new(config, environment, &embedded)),
            embedded: Some(embedded),
            speech: Speech::new(&config.voice, environment, &board),
            cache_dir: environment.cache_dir(),
            board,
            queue: OnceLock::new(),
            tagger: OnceLock::new(),
        })
    }

    /// Every role is answered by `script`, and there is no embedder.
    pub fn scripted(
        kind: ModelKind,
        script: impl Fn(ModelRole, &Request) -> Result<String, ModelError> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Self::scripted_replies(kind, move |role, request| {
            Ok(Reply { text: script(role, request)?, ..Reply::default() })
        })
    }

    /// Like [`Self::scripted`], with a script that gives whole replies, and so can call tools.
    pub fn scripted_replies(
        kind: ModelKind,
        script: impl Fn(ModelRole, &Request) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Arc<Self> {
        match kind {
            ModelKind::None => Self::with_model(Arc::new(Absent(ModelError::NoModel))),
            ModelKind::Embedded | ModelKind::Hosted => Self::with_model(Arc::new(Scripted { kind, script })),
        }
    }

    /// Every role is answered by `model`, and there is no embedder.
    pub fn with_model(model: Arc<dyn LanguageModel>) -> Arc<Self> {
        let (environment, board) = (Environment::process(), ProgressBoard::default());
        let (cache_dir, speech) = (environment.cache_dir(), Speech::new(&Default::default(), &environment, &board));
        Arc::new(Self {
            chosen: RwLock::new(Chosen { model, role_models: BTreeMap::new() }),
            embedded: None,
            speech,
            cache_dir,
            board,
            queue: OnceLock::new(),
            tagger: OnceLock::new(),
        })
    }

    /// Later calls go to the language models of `config`. Those in progress end where they began.
    pub fn switch(&self, config: &Config, environment: &Environment) {
        if let Some(embedded) = &self.embedded {
            *self.chosen.write() = Chosen::new(config, environment, embedded);
        }
    }

    fn model(&self, role: ModelRole) -> Arc<dyn LanguageModel> {
        let chosen = self.chosen.read();
        Arc::clone(chosen.role_models.get(&role).unwrap_or(&chosen.model))
    }

    pub fn kind(&self, role: ModelRole) -> ModelKind {
        self.model(role).kind()
    }

    pub fn describe(&self, role: ModelRole) -> String {
        self.model(role).describe()
    }

    /// How much text fits in a prompt, leaving room for instructions and the reply. It is the fallback model's while
    /// that stands in, so ask before each call.
    pub fn context_chars(&self, role: ModelRole) -> usize {
        self.model(role).context_chars()
    }

    pub fn pending_download(&self, role: ModelRole) -> Option<Download> {
        self.model(role).pending_download()
    }

    /// Why this role's model cannot work as it is set up: there is none, or its key or folder is missing.
    pub fn check(&self, role: ModelRole) -> Result<(), ModelError> {
        self.model(role).check()
    }

    /// Like [`Self::check`], but it also sees whether a server that the user runs or chose is there.
    pub async fn reach(&self, role: ModelRole) -> Result<(), ModelError> {
        self.check(role)?;
        self.model(role).reach().await
    }

    /// Whether a call could be answered with no download.
    pub fn is_ready(&self, role: ModelRole) -> bool {
        self.check(role).is_ok() && self.pending_download(role).is_none()
    }

    /// Counts the calls in progress from now on. No call is refused, because a run's step has no one to try again: it
    /// is for the caller to take on no new work while the queue is full.
    pub fn queue(&self, limit: Option<usize>) -> Queue {
        let chosen = self.chosen.read();
        let is_embedded = chosen.role_models.values().chain([&chosen.model]).any(|it| it.kind() == ModelKind::Embedded);
        let usual = if is_embedded { MOST_EMBEDDED_CALLS } else { MOST_HOSTED_CALLS };
        self.queue.get_or_init(|| Queue::new("model_calls", limit.unwrap_or(usual))).clone()
    }

    pub fn speech(&self) -> &Speech {
        &self.speech
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.board.subscribe()
    }

    /// Sayso's cache folder, which may not exist yet. Models are kept in its `models/`.
    pub fn cache_dir(&self) -> &Path {
        &self.cache_dir
    }

    /// Cancelling `cx`, or dropping the future, stops the model. A download that the call started goes on.
    pub async fn generate(&self, role: ModelRole, request: Request, cx: &Cx) -> Result<Reply, ModelError> {
        let model = self.model(role);
        model.check()?;
        match &request.shape {
            Shape::Choice(choices) if choices.is_empty() => {
                return Err(ModelError::failed(model.describe(), "it was given nothing to choose from"));
            }
            Shape::Span { of } if of.trim().is_empty() => return Ok(Reply::default()),
            _ => {}
        }
        // Only prose streams. Any other shape may need tidying, so it arrives in one piece.
        let is_prose = matches!(request.shape, Shape::Text | Shape::Calls { .. });
        let call = async {
            cx.meter.count_call();
            model.generate(role, request, &if is_prose { cx.clone() } else { cx.quiet() }).await
        };
        let _place = self.queue.get().map(Queue::insist);
        let reply =
            observed(role, async { cx.cancel.run_until_cancelled(call).await.ok_or(ModelError::Cancelled)? }).await?;
        if !is_prose {
            cx.emit(&reply.text);
        }
        cx.meter.count_tokens(reply.tokens);
        if cx.cancel.is_cancelled() { Err(ModelError::Cancelled) } else { Ok(reply) }
    }

    /// Waits up to `wait` for the embedder. The first call starts its download, which outlives the wait.
    pub async fn embedder(&self, wait: Duration) -> Result<Arc<dyn Embedder>, ModelError> {
        self.embedded.as_ref().ok_or(ModelError::NotBuiltIn)?.embedder(wait).await
    }

    /// Whether the embedder can be had only by a download.
    pub fn lacks_embedder(&self) -> bool {
        self.embedded.is_some() && !self.is_on_disk(&MINILM)
    }

    /// Waits up to `wait` for the tagger. The first call starts its download, which outlives the wait.
    pub async fn tagger(&self, wait: Duration) -> Result<Arc<dyn Tagger>, ModelError> {
        match (self.tagger.get(), &self.embedded) {
            (Some(tagger), _) => Ok(tagger.clone()),
            (None, embedded) => embedded.as_ref().ok_or(ModelError::NotBuiltIn)?.tagger(wait).await,
        }
    }

    /// Whether the tagger can be had with no download.
    pub fn has_tagger(&self) -> bool {
        self.tagger.get().is_some() || self.is_on_disk(&XLM_ROBERTA)
    }

    fn is_on_disk(&self, package: &Package) -> bool {
        crate::hub::missing(package.files, &self.cache_dir.join("models").join(package.id())).is_empty()
    }

    /// For tests, before the first use.
    pub fn use_tagger(&self, tagger: Arc<dyn Tagger>) {
        self.tagger.get_or_init(|| tagger);
    }

    /// Waits for the tagger's download, if that is still to come.
    pub async fn tag(&self, words: Vec<Spoken>) -> Result<Tags, ModelError> {
        let tagger = self.tagger(LONGEST_DOWNLOAD).await?;
        let tags = tokio::task::spawn_blocking(move || tagger.tag(&words)).await;
        tags.map_err(|error| ModelError::failed("the tagger", error))?
    }
}

/// Times and traces one call.
async fn observed(role: ModelRole, call: impl Future<Output = Result<Reply, ModelError>>) -> Result<Reply, ModelError> {
    let role = match role {
        ModelRole::Answerer => "answerer",
        ModelRole::Clarifier => "clarifier",
        ModelRole::Editor => "editor",
        ModelRole::Planner => "planner",
    };
    let (began, span) = (Instant::now(), Span::start(Kind::Client, &["model", role]));
    let reply = call.await;
    let outcome = match &reply {
        Ok(reply) => {
            MODEL_TOKENS.add([role], reply.tokens);
            span.set_number("sayso.model.tokens", reply.tokens);
            "done"
        }
        Err(ModelError::Cancelled) => "cancelled",
        Err(_) => {
            span.fail();
            "failed"
        }
    };
    MODEL_CALLS.since([role, outcome], began);
    span.set("sayso.outcome", outcome);
    reply
}
