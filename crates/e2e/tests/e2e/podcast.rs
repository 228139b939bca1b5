//! `examples/podcast` as it is shipped, with the real tagger and the real embedded model.

use std::time::Duration;

use sayso_config::{Config, ModelRole};
use sayso_models::{Cx, Models, Request};
use sayso_testkit::{Client, HttpServer, Sayso, Server};
use serde_json::{Value, json};

const PAGES: [(&str, &str); 4] = [
    ("Kola Superdeep Borehole", "A Soviet project to drill as deep as possible into the land of the Kola Peninsula."),
    ("Project Mohole", "An American attempt in the 1960s to drill through the sea floor to the Earth's mantle."),
    ("Vasa (ship)", "A Swedish warship that sank in Stockholm harbour on her maiden voyage in 1628."),
    ("Tsar Bomba", "The largest nuclear weapon ever tested, by the Soviet Union in 1961."),
];

struct Podcast {
    client: Client,
    _server: Server,
    sayso: Sayso,
    _wikipedia: HttpServer,
}

impl Podcast {
    async fn start(rules: &str) -> Self {
        // The harness lets the binary download nothing, so the models are fetched here, into the cache that it is given.
        let models = Models::new(&Config::default());
        models.generate(ModelRole::Editor, Request::new("", "Hello").max_tokens(1), &Cx::default()).await.unwrap();
        models.tagger(Duration::from_secs(600)).await.unwrap();
        let page =
            |((title, extract), index)| json!({ "index": index, "title": title, "fullurl": "u", "extract": extract });
        let pages: Value = PAGES.into_iter().zip(1..).map(page).collect();
        let api = axum::routing::get(async move || axum::Json(json!({ "query": { "pages": pages } })));
        let (mut sayso, wikipedia) =
            (crate::outside::sayso(), HttpServer::start(axum::Router::new().route("/w/api.php", api)));
        sayso.env("SAYSO_CACHE", models.cache_dir().to_str().unwrap());
        sayso.config(&format!("[web]\nwikipedia = \"{}\"\n", wikipedia.url("/")));
        sayso.run(&["init", "--example", "podcast", "--rule", rules]).ok();
        let (token, server) = (sayso.token("ann", "owner"), sayso.serve());
        let podcast = Self { client: server.client(&token), _server: server, sayso, _wikipedia: wikipedia };
        podcast.client.chat("/use podcast");
        podcast
    }

    /// The last event of the turn.
    fn say(&self, words: &str) -> Value {
        self.client.chat(words)["events"].as_array().unwrap().last().unwrap().clone()
    }

    #[track_caller]
    fn brief(&self, words: &str) -> String {
        let card = self.say(words);
        card["args"]["brief"].as_str().unwrap_or_else(|| panic!("{words}: {card:#}")).into()
    }
}

#[test]
fn forgotten_facts_are_found_in_english_and_spanish_and_a_question_gets_no_draft() {
    let podcast = tokio::runtime::Runtime::new().unwrap().block_on(Podcast::start("No exclamation marks."));
    let told = podcast.say("could you remind me of the name of the US project that was the answer to the Tsar Bomba");
    assert!(told["text"].as_str().unwrap().starts_with("I could not confirm it."), "{told:#}");
    let told = podcast.say("we were arguing at lunch and I need to know what the American project to drill through the sea floor was called");
    assert!(
        told["text"].as_str().unwrap().starts_with("Project Mohole. From “Project Mohole” in web.wikipedia"),
        "{told:#}"
    );
    assert_eq!(podcast.client.get("/v1/approvals").ok()["items"], json!([]));

    let english = "Um, so this week we cover that American project to drill through the sea floor, the name has gone clean out \
        of my head, and, uh, keep it to ten minutes, no, fifteen minutes.";
    let brief = podcast.brief(english);
    assert!(brief.contains("sea floor (Project Mohole)") && brief.ends_with("keep it to fifteen minutes."), "{brief}");
    podcast.say("cancel");
    let spanish = "Bueno, eh, quiero hablar de de aquel barco sueco que se hundió en el puerto, no me acuerdo del nombre. Que \
        dure diez, no, perdón, quince minutos.";
    let brief = podcast.brief(spanish);
    assert!(brief.starts_with("Quiero hablar de aquel barco sueco que se hundió en el puerto (Vasa)"), "{brief}");
    assert!(brief.ends_with("dure quince minutos."), "{brief}");
}

#[test]
fn a_brief_follows_house_rules_fills_arguments_and_is_changed_in_plain_words() {
    let rules =
        "Start every prompt with \"Today:\". Spell it Jon, not John. Always talk to the hosts directly. Be witty.";
    let podcast = tokio::runtime::Runtime::new().unwrap().block_on(Podcast::start(rules));
    let card = podcast.say(
        "Um, the hosts should cover the history of lighthouses. I have always been fond of them, and I think it could be \
         fun. Mention that parking is free at the live show. Thank John for the idea. Call it Keepers of the Flame, and \
         put it out on 9 May 2099.",
    );
    let brief = card["args"]["brief"].as_str().unwrap_or_else(|| panic!("{card:#}"));
    assert!(brief.starts_with("Today: You should cover") && brief.contains("Thank Jon for"), "{card:#}");
    assert!(card["notes"].to_string().contains("“Be witty.” was not applied"), "{card:#}");
    assert_eq!(
        json!([card["args"]["title"], card["args"]["date"], card["args"]["guest"]]),
        json!(["Keepers of the Flame", "2099-05-09", null])
    );

    let cut = podcast.brief("cut the parking bit");
    assert_eq!(cut, brief.replace(" Mention that parking is free at the live show.", ""));
    let shorter = podcast.brief("make it shorter");
    assert!(shorter.len() < cut.len() && shorter.contains("lighthouses"), "{shorter}");
    podcast.say("yep send it");
    let queue = std::fs::read_to_string(podcast.sayso.home().join("episodes.jsonl")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&queue).unwrap()["brief"], shorter);
}
