//! `web.wikipedia` and `web.search`. The owner chose their addresses, so those may be private.

use http::{HeaderMap, HeaderValue, header};
use sayso_config::HttpConfig;
use sayso_text::show::clip;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::fetch::{self, Page};
use super::{Answer, Fault, Progress};

const MAX_RESULTS: usize = 5;
const MAX_TEXT: usize = 1500;
/// Where search services put their list of results.
const RESULT_LISTS: [&str; 6] = ["/results", "/web/results", "/items", "/organic_results", "/organic", ""];

#[derive(Deserialize)]
pub(super) struct Query {
    query: String,
}

pub(super) async fn wikipedia(args: Query, base: &str, progress: &Progress) -> Answer {
    let mut pages = articles(&args.query, base, progress).await?;
    // An article must have every word, so a loose description often finds few.
    let words: Vec<_> = args.query.split_whitespace().map(str::to_lowercase).collect();
    if pages.len() < MAX_RESULTS && words.len() > 2 && words.iter().all(|word| !word.contains(['"', ':'])) {
        let mut looser = articles(&words.join(" OR "), base, progress).await.unwrap_or_default();
        looser.retain(|page| pages.iter().all(|found| found["title"] != page["title"]));
        pages.extend(looser);
    }
    Ok(results(&pages))
}

async fn articles(search: &str, base: &str, progress: &Progress) -> Result<Vec<Value>, Fault> {
    let mut url = configured(&format!("{}/w/api.php", base.trim_end_matches('/')), "wikipedia")?;
    url.set_query(Some(
        "action=query&format=json&formatversion=2&generator=search&gsrlimit=5\
         &prop=extracts|info&exintro=1&explaintext=1&inprop=url",
    ));
    url.query_pairs_mut().append_pair("gsrsearch", search);
    let answer = ask(url, progress).await?;
    if let Some(error) = answer["error"]["info"].as_str() {
        return Err(format!("Wikipedia refused the search: {error}").into());
    }
    let mut pages: Vec<_> = answer["query"]["pages"].as_array().cloned().unwrap_or_default();
    pages.sort_by_key(|page| page["index"].as_u64());
    Ok(pages)
}

pub(super) async fn search(args: Query, template: &str, progress: &Progress) -> Answer {
    let words: String = url::form_urlencoded::byte_serialize(args.query.as_bytes()).collect();
    let answer =
        ask(configured(&template.replace("{query}", &words.replace('+', "%20")), "search_url")?, progress).await?;
    let found = RESULT_LISTS.iter().find_map(|list| answer.pointer(list)?.as_array());
    Ok(results(found.ok_or_else(|| "the search service's answer has no list of results".to_owned())?))
}

fn configured(url: &str, key: &str) -> Result<Url, Fault> {
    Url::parse(url).map_err(|error| Fault::NotSent(format!("`{key}` under `[web]` is not a web address: {error}")))
}

async fn ask(url: Url, progress: &Progress) -> Answer {
    let place = fetch::place(&url);
    let config = HttpConfig { allow_private: false, allow_hosts: vec![place.clone()] };
    let headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static("application/json"))]);
    let text = Page::read(fetch::get(url, headers, &config, progress).await?, None).await.accepted()?.text?;
    Ok(serde_json::from_str(&text)
        .map_err(|_| format!("`{place}` did not answer in JSON; check `[web]` in sayso.toml"))?)
}

fn results<'a>(found: impl IntoIterator<Item = &'a Value>) -> Value {
    let result = |item: &Value| {
        let field = |names: &[&str]| {
            clip(names.iter().find_map(|name| item[name].as_str()).unwrap_or_default().trim(), MAX_TEXT)
        };
        json!({
            "title": field(&["title", "name"]),
            "url": field(&["url", "link", "fullurl"]),
            "text": field(&["extract", "content", "snippet", "description", "text"]),
        })
    };
    json!({ "results": found.into_iter().take(MAX_RESULTS).map(result).collect::<Vec<_>>() })
}
