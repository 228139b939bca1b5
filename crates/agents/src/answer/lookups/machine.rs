//! Questions about this machine and the time.

use serde_json::{Value, json};

use super::place;
use crate::answer::asking::Asking;
use crate::search::values::{Kind, values};
use crate::search::words::{FEW, among, patterns};

const MACHINE: &str = "(?:this|the|my|our|your) (?:machine|computer|server|system|box|host|laptop|pc|vm)";

/// Words that a question about this machine's state is made of. Any other word suggests another subject: "how much
/// memory does a goldfish have?".
const STATE_WORDS: &str = "how much many what which is are am was the a an of on in at to for and or , i we you me it there \
    do does did have has got can could would please tell show check give know let see about with s my our your this that \
    hi hey hello thanks ok so also still any enough current currently now right moment today here total overall free used \
    use using usage utilization utilisation left remaining available load loaded average busy idle full nearly almost low \
    high out running level levels status stats percent percentage gb mb gigabytes gigs big large size amount being \
    installed look looks looking like doing space room capacity cpu cpus processor processors core cores memory ram swap \
    disk disks drive hard storage ssd machine computer server system box host laptop pc vm up been long uptime under heavy \
    quick question report numbers consumption taken spare close getting all";

patterns! {
    CPU = "cpus?|processors?|cores|load average|(?:system|server|the) load|under (?:heavy )?load|uptime|been (?:up|running)|{MACHINE} (?:is )?(?:busy|idle)\
        |how busy|procesador|processeur|prozessor|processore|processador|процессор[^ ]*|[^ ]*(?:cpu|处理器)[^ ]*";
    MEMORY = "memory|ram|swap|memoria|memoire|arbeitsspeicher|geheugen|памят.|[^ ]*(?:内存|メモリ|메모리)[^ ]*";
    DISK = "disks?|drive|storage|ssd|(?:free|much|enough|of|on) space|space (?:is )?left|disco|disque|festplatte|speicherplatz|schijf[a-z]*\
        |диск.?|[^ ]*(?:磁盘|硬盘|ディスク|디스크)[^ ]*";
    HEALTH = "how is {MACHINE}(?: doing| holding up|$)|is {MACHINE} (?:ok|okay|healthy|overloaded|struggling)|(?:system|machine) (?:status|health|resources)\
        |why is {MACHINE}(?: so)? slow|resource usage";
    /// Leaves no doubt that a reading is wanted, whatever else the sentence says.
    READING = "(?:cpu|memory|ram|disk|swap)(?: and [a-z]+)? (?:usage|load|use|utili[sz]ation|space){FEW} (?:now|currently|here|at the moment|{MACHINE})\
        |(?:current|my|our) (?:cpu|memory usage|ram|disk)|(?:on|of|does|is) this (?:machine|computer|server|system|box|host)|(?:is|are) (?:free|left|in use)\
        |(?:have|is there) enough (?:disk|ram|free)|(?:using|eating|hogging)(?: up)?(?: all)? (?:the|my) (?:ram|memory|cpu|processor|disk)\
        |libres?|queda|disponibles?|uso de|reste|utilisation de|frei|belegt|auslastung|liber[oa]|livre|vrij|свободно|загрузка\
        |[^ ]*(?:剩|使用率|占用|空き|使用量|사용량|남았)[^ ]*";
    TIME = "what(?: is the)?(?: current| local)? time(?: is it|$| now| right now| in| here| please)|(?:current|local) (?:time|date)|(?:tell me|have|got|know) the (?:time|date)$\
        |what (?:day|date|year|month)(?: of the [a-z]+)? (?:is it|is today|are we|is tomorrow|was yesterday|will it be|it is)|what time it is|what is (?:the |today s |tomorrow s )(?:date|day)(?:$| today| tomorrow| now)\
        |today s date|what is today$|^time (?:now|in)|is (?:it|today) (?:an? )?(?:[a-z]+day|weekend)(?: today)?$|how many (?:days|weeks){FEW} (?:until|till)|(?:what|which) time ?zone (?:am i|are we|is this)\
        |is it (?:still |already )?(?:an? |the )?(?:(?:mon|tues|wednes|thurs|fri|satur|sun|week)day|weekend)(?: today| yet)? in\
        |que hora es|que (?:dia|fecha) es hoy|quelle heure (?:est il|il est)|quel jour (?:sommes nous|on est)|wie (?:spat|viel uhr) ist es|welcher tag ist heute|che or[ae] (?:e|sono)\
        |che giorno e|que horas sao|que dia e hoje|hoe laat is het|который час|сколько (?:сейчас )?времени$|ktora (?:jest )?godzina|saat kac|कितने बजे हैं|كم الساعة|몇 시(?:야|예요|입니까|인가요)\
        |[^ ]*(?:现在几点|几点了|今天几号|今天星期几|今何時|今日は何日)[^ ]*";
    /// Asks when something else is.
    TIME_OF = "a que hora|a che ora|at what time|is it (?:set|due|scheduled|on|at|open)";
}

pub(super) fn lookups(words: &str, asking: &Asking) -> Vec<(&'static str, Value)> {
    let question = asking.0.as_str();
    let mut calls = Vec::new();
    if let Some((_, phrase, rest)) = TIME.split(question).filter(|_| !asking.how_to() && !TIME_OF.is_in(question)) {
        calls.push((
            "time.now",
            place::zone(words, &format!("{phrase} {rest}")).map_or_else(|| json!({}), |zone| json!({"timezone": zone})),
        ));
    }
    if asking.in_general() {
        return calls;
    }
    let about_state = |clause: &str| clause.split(' ').all(|word| among(word, STATE_WORDS) || Kind::of(word).is_some());
    let sure = READING.is_in(question);
    let clauses: Vec<&str> = question.split(" , ").filter(|clause| sure || about_state(clause)).collect();
    for (tool, subject) in [("system.cpu", &CPU), ("system.memory", &MEMORY), ("system.disk", &DISK)] {
        if HEALTH.is_in(question) || clauses.iter().any(|clause| subject.is_in(clause)) {
            let folder = values(words).find(|(kind, _)| *kind == Kind::Folder && tool == "system.disk");
            calls.push((tool, folder.map_or_else(|| json!({}), |(_, path)| json!({"path": path}))));
        }
    }
    calls
}
