//! The shapes of English questions about Sayso and its record.
//!
//! "Run", "rule" and "schedule" are everyday words, so each shape needs a sign that the question is about this system:
//! "my", "you", a past tense, or nothing else that it could be about.

use sayso_text::pattern::{ANY, FEW, Pattern};
use sayso_text::{among, patterns};

use super::Topic;
use crate::claims::deed;

/// Things that run here.
const JOB: &str = "(?:automation|workflow|job|routine|backup|sync|script|digest|export|import|cleanup|deploy|deployment\
    |report|briefing|scraper|migration|build|task|plan|step|call|command|reminder|schedule|flow|health check)s?";
/// Things that only run here.
const OURS: &str = "(?:automation|workflow|routine|scheduled (?:job|task|run))s?";
const SENT: &str = "(?:e ?mail|mail|message|file|folder|invoice|summary|post|notification|request)s?";
const ALERT: &str = "(?:reminder|alarm|timer)s?";
const WHEN: &str = "today|yesterday|overnight|tonight|so far|lately|recently|earlier|just now|now|right now|at the moment\
    |currently|(?:this|last|on|since|over the|in the (?:last|past)(?: [^ ]+)?) (?:night|morning|afternoon|evening|[a-z]*days?\
    |weeks?|weekend|months?|hours?|minutes?)|[^ ]+ [a-z]+ ago|while i was [a-z]+|here|yet|again|please|for me";
const SHOW: &str = "(?:show|list|tell|give|see|view|display|check|read)(?: me| out)?";
const ELSEWHERE: &str = "github|gitlab|jenkins|cron|crontab|kubernetes|k8s|airflow|zapier|n8n|systemd|docker|ansible|jira\
    |salesforce|sharepoint|outlook|iphone|android|excel|linux|windows|aws|azure|slurm|spark|python|ci";

patterns! {
    ABILITIES = "what (?:else |all |things |kinds? of things )?(?:can|could) (?:you|sayso) (?:do|help(?: me)? with)(?: for me)?$\
        |what (?:are you|is sayso) (?:able to do|capable of|good at|for)$|what are your (?:abilities|capabilities|features|skills)\
        |what (?:kinds? of things |sorts? of things |things )?can i (?:ask|tell) you(?: to do| about| for)?$|how can you help(?: me)?$\
        |^(?:so )?what (?:do you|does sayso) do$|what (?:you can|can you) (?:help|assist)(?: me)? with(?: exactly)?$\
        |what (?:kinds?|sorts?|types?) of (?:things|questions|tasks|requests) (?:can|may|do) (?:i ask|you (?:answer|do|handle|accept))|^(?:what|who) (?:are you|is sayso)$|^help$|(?:tell|show) me what you can do$";
    MODEL = "(?:what|which)(?: (?:ai|language|llm|kind of))* (?:model|llm|provider) (?:are you|is this|do you (?:use|run)|is sayso\
        |is (?:answering|in use|configured|being used)|am i (?:talking|using$)|powers you)\
        |are you (?:using |running |based on )?(?:chat ?gpt|gpt|claude|gemini|llama|an? (?:local|hosted) model)|what is your model";
    TOOLS = "(?:what|which|how many)(?: mcp| other)? (?:tools|servers|integrations|connectors) (?:do you have|have you got\
        |can you (?:use|call|access|reach)|do i have$|are (?:there$|available$|available to you|connected|installed$|configured|set up|down))\
        |(?:^|{SHOW} )(?:all )?(?:your|the available|available|the connected|connected)(?: mcp)? (?:tools|servers|integrations)$\
        |what are your tools|^{SHOW}(?: all)?(?: the| my)? tools$|what are you connected to";
    /// Asks how things work, or about another system.
    GENERAL = "how (?:do|can|could|should|would|might) (?:i|we|you|one)|how to|how (?:do|does){FEW} work|^what is an?|difference between\
        |in general|what happens (?:if|when)|what does{FEW} mean|best (?:way|practices?)|should (?:i|we)|examples? of\
        |(?:in|on|with|using) (?:{ELSEWHERE})$|(?:{ELSEWHERE})(?: actions)? (?:job|workflow|run|pipeline|rule|task|schedule)s?\
        |did you know|have you (?:ever|heard|seen|read)|do you (?:want|plan|intend) to|is it possible|(?:meeting|appointment|class|train|bus|flight) schedules?|^can an?";
    RULES = "(?:is|are)(?: the| my| your)?(?: approval| safety)? (?:gate|approvals)(?: still| currently| now)?(?: turned| switched)? \
        (?:on|off|enabled|disabled|active|required$|working)|(?:approval|safety) gate|is [a-z]+[.][a-z_]+ (?:allowed|denied|blocked|held|gated)\
        |(?:did|have) you(?: just)? (?:turn|switch|disable|change|remove)[a-z]*{FEW} (?:approvals|gate|rules)\
        |(?:do|does|will|would) (?:you|it|sayso|[a-z]+ing{FEW}|[a-z]+[.][a-z_]+)(?: still| always)? (?:need|require|ask for|ask me for)(?: my| an)? \
        (?:approval|permission|confirmation|ok)|(?:do|will|would) (?:you|it|sayso)(?: still| always)? (?:ask|check with)(?: me)? (?:before|first)\
        |(?:you|tools?|calls?|it|run|runs){ANY} without (?:asking|(?:my )?(?:approval|permission))|(?:are you|you are) (?:not )?allowed to\
        |(?:what|which)(?: tools| calls| actions| things)? (?:needs?|requires?) (?:an )?approval|do i (?:have|need) to approve [a-z]+\
        |(?:what|which)(?: approval)? rules (?:are (?:in place|in force|set|there$|active|configured)|do (?:i|you|we) have|apply$|have i)\
        |(?:my|your|the current|approval) rules$|^(?:what are|{SHOW})(?: the)? rules$|(?:added|made|set|wrote|have) an? rule (?:about|for|that)";
    WAITING = "(?:waiting|waits) (?:for|on) (?:me|my (?:approval|decision|answer|ok|input|reply)|approval|a decision)\
        |(?:pending|open|outstanding|waiting|any) approvals?$|pending approvals?|approvals? (?:are |is )?(?:pending|waiting)\
        |(?:anything|what is|something|what else is)(?: still)? (?:pending|waiting)$|(?:needs?|awaiting|awaits) my (?:approval|attention|decision|ok)\
        |(?:anything|what|something){FEW} to approve$|what are you waiting (?:for|on)|^my approvals$";
    SCHEDULES = "(?:what|which|any|how many){FEW} (?:{ALERT}|schedules|automations|(?:scheduled|recurring) (?:job|task|run|thing|workflow)s?)\
        (?: (?:do|did|have) (?:i|we|you)| i have| are| is| set|$)|(?:my|our){FEW} {ALERT}|(?:my|our|active) (?:schedules|automations|scheduled (?:job|task|run|post)s?)|{ALERT} (?:that )?i (?:have|set|made|listed)\
        |what runs (?:on|every|at)|what have i automated|due to run|anything scheduled for\
        |(?:do i have|have i got|is there|are there|did i set|have i set){FEW} (?:{ALERT}|schedules|automations?|scheduled (?:job|task|run)s?)\
        |^{SHOW}(?: all)?(?: the)?(?: active| current| upcoming)? (?:{ALERT}|schedules|automations)|next (?:scheduled )?(?:run|firing|{ALERT})$\
        |(?:what is|anything|what have (?:i|you)(?: got)?) scheduled(?:$| to run| for (?:tonight|today|tomorrow|later)$| tonight)\
        |(?:when|what time|how often) (?:does|will|is) (?:(?:the|my|that){FEW} {JOB}|it)(?: next| going to| due to| scheduled to| set to)? \
        (?:run|fire|go out|go off|go next|due)|when is the next{FEW} {JOB}|(?:ask|asked|tell|told|want|wanted) you to remind me\
        |(?:are you|you are) (?:going|supposed) to remind me|is there a job that|is (?:my|the){FEW} {JOB}(?: still)? (?:scheduled|paused|active|turned on)";
    WORKFLOWS = "(?:what|which|any|how many)(?: saved)? workflows(?: (?:do|have|can) (?:i|we|you)| are (?:there$|saved|available|defined)| exist|$)\
        |(?:my|saved|available|your) workflows$|^{SHOW}(?: all)?(?: the)? workflows$|what does (?:my|the){FEW} workflow do";
    YOU_DID = "(?:did|have) you(?: (?:just|already|actually|really|manage to|end up|remember to|not))* (?P<verb>[a-z]+)(?P<rest>{ANY})";
    WHAT_YOU_DID = "what (?:else |exactly )?(?:did|have|has) (?:you|it|sayso)(?: just| actually)? (?:do|done|been doing|been up to)\
        |what (?:you|it)(?: have| just)? (?:did|done)|what are you (?:working on|running)|(?:last|latest) thing (?:that )?you (?:did|ran)|are you still working on(?: that| it)?|was that you";
    BARE_EVENT = "(?:what|anything|something|everything)(?: is| has| was| have)?(?: still| been| got)? (?:ran|run|running|failed|fail\
        |happened|happen|went wrong|go wrong|succeeded|finished|sent|deleted|cancelled|declined|denied|expired)(?P<rest>{ANY})";
    RUNS = "(?:last|latest|recent|previous|past|failed|successful|cancelled|declined|expired|uncertain|running|today s|yesterday s|night s) runs\
        |(?:the|my) (?:last|latest|most recent|previous) (?:run|{OURS}|job)(?:$| (?:do|did|fail|go|work|succeed|finish|end|result|output|status))\
        |^last run|run (?:history|log|record)$|run history|(?:any|which|what|how many) (?:runs|jobs|{OURS})(?: have| has| were| are| did)?(?: been)? \
        (?:ran|run|running|failed|fail|succeeded|finished|declined|cancelled|expired|took|there(?:$| (?:{WHEN})))|^(?:{SHOW}(?: all)?(?: the| my)?|my) runs\
        |(?:did|has|have|was|were)(?: not)? (?:the|my|our|that|this|those|last night s|today s|yesterday s){FEW} (?:{JOB}|run|{SENT})\
        (?: (?:ever|actually|really|already|been|get|not|all))* (?:run|ran|fail|failed|finish|finished|succeed|succeeded|successful|work|worked\
        |working|complete|completed|fire|fired|trigger|triggered|go|gone|happen|exit|stop|crash|sent|posted|deleted|saved|created$|delivered|blocked|skipped)\
        |what did (?:the|my|that){FEW} (?:{JOB}|run) [a-z]+|what (?:the|my) last (?:{JOB}|run) did|(?:status|result|output|outcome) of (?:the|my|that){FEW} (?:{JOB}|run)$\
        |is (?:the|my|that){FEW} (?:{JOB}|run)(?: still)? (?:running|done|finished|stuck|going|pending)|went wrong with (?:the|my){FEW} (?:{JOB}|run)\
        |(?:did|has) (?:it|that|anything)(?: ever| actually| still| been)? (?:run|fail|failed|succeed|finish|finished|go out|go through|get sent|sent|fire)\
        |^(?:so |and |well )?(?:did (?:it|that) work|is it (?:done|finished)(?: yet)?|was it sent|why did it fail)$|(?:which|what) step (?:failed|broke|is it)\
        |when did (?:the|my){FEW} last run|what did i (?:approve|deny|decline)|who (?:approved|denied) (?:it|that|the{FEW} {JOB})|^any (?:failures|errors)(?:$| (?:{WHEN}))\
        |(?:whether|if) (?:the|my){FEW} (?:{JOB}|{SENT}) (?:ran|happened|worked|finished|failed|went out|was sent|were sent)|a run failed";
    /// Speaks of something that the person set up here. Any question about the past that follows is about its runs.
    SET_UP = "(?:i|we) (?:have )?(?:set up|set|created|made|built|added|scheduled|wrote|configured|started) (?:an?|the|that|this|some|one){FEW} \
        (?:{OURS}|job|schedule|{ALERT}|up)|i (?:asked|told|had) you|you were supposed to|(?:my|the|that){FEW} {OURS}";
    PAST_QUESTION = "(?:what|why|when|how|where) (?:did|has|have|happened|went)|did (?:it|that|they|you|anything)|has it|how come|any idea why";
    /// Names one of the things that run here. The noun ends its phrase, unlike in "my job interview" or "the import tax".
    NAMES_ONE = "(?:(?:the|my|our|that|this|which|any|failed|both|s){FEW} (?:automation|workflow|backup|sync|digest|export|scraper|watcher|cleanup)s?\
        |(?:the|my|our|that){FEW} (?:nightly|daily|weekly|hourly|overnight|backup|cleanup|sync|build|migration|scheduled) jobs?|failed jobs\
        |(?:that|which|any|failed|last [a-z]+|[0-9]+[ap]m) runs?|run [0-9]+)\
        (?:$| ,| (?:{WHEN})| (?:is|was|were|has|have|did|do|does|i|we|you|it|still|ever|been|not|run|runs|ran|go|went|take|took|find|found|send|sends|sent\
        |fail|fails|skip|say|says|seems|status|[a-z]+ed))";
    HOW_IT_WENT = "did|was|were|has|happened|ran|went|found|failed|fails|status|stopped|broke|working|still (?:going|running)|any news|errors?";
    WHEN_IT_RUNS = "when (?:does|will|is)|how often|paused|switched off|turned (?:on|off)|triggers|run on|schedule for";
    WHAT_IT_IS = "(?:describe|steps (?:in|of)|what is in|what does){ANY} workflow";
    /// Speaks of something that Sayso did, or that the person decided here.
    RECALLS = "i (?:just )?(?:approved|denied|declined|clicked approve|said no to)|(?:anyone|someone) approved?|i had you|you said it was done\
        |(?:yesterday|earlier|last night) you [a-z]+ed|(?:what|which) (?:tools|arguments) did (?:you|it)|step (?:was )?skipped|today s activity\
        |have you been running|(?:did|was) (?:it|that) (?:save|send|post|delete|last succeed|last run)";
    ASKS = "what|which|when|where|why|who|how|did|does|is|was|were|has|have|any|whether|if|status|show|tell|describe|explain|summari[sz]e|right";
    ONLY_TIME = "^(?:(?:{WHEN})(?: |$))*(?:$|,.*)";
}

/// `question` is in plain form.
pub(super) fn topic(question: &str) -> Option<Topic> {
    let is = |pattern: &Pattern| pattern.is_in(question);
    if is(&ABILITIES) {
        Some(Topic::Abilities)
    } else if is(&MODEL) {
        Some(Topic::Model)
    } else if is(&TOOLS) {
        Some(Topic::Tools)
    } else if is(&GENERAL) {
        None
    } else if is(&WAITING) {
        Some(Topic::Waiting)
    } else if is(&RULES) {
        Some(Topic::Rules)
    } else if is(&RUNS) || about_what_was_done(question) {
        Some(Topic::Runs)
    } else if is(&SCHEDULES) {
        Some(Topic::Schedules)
    } else if is(&WORKFLOWS) {
        Some(Topic::Workflows)
    } else {
        by_subject(question)
    }
}

/// For a question of no known shape: what it speaks of says that it is ours, and its tense says which part.
fn by_subject(question: &str) -> Option<Topic> {
    let is = |pattern: &Pattern| pattern.is_in(question);
    if !is(&ASKS) {
        None
    } else if is(&RECALLS) || (is(&SET_UP) && is(&PAST_QUESTION)) || (is(&NAMES_ONE) && is(&HOW_IT_WENT)) {
        Some(Topic::Runs)
    } else if (is(&NAMES_ONE) && is(&WHEN_IT_RUNS)) || question.contains("which automation") {
        Some(Topic::Schedules)
    } else {
        (is(&NAMES_ONE) && is(&WHAT_IT_IS)).then_some(Topic::Workflows)
    }
}

fn about_what_was_done(question: &str) -> bool {
    let only_time = |rest: &str| rest.is_empty() || ONLY_TIME.is_in(rest.trim_start());
    let you_did = YOU_DID.group(question, "verb").is_some_and(|verb| {
        let rest = YOU_DID.group(question, "rest").unwrap_or_default();
        let talk = among(verb, "tell told make made look call pass turn start started")
            || rest.contains("mind")
            || rest.contains("your ");
        !talk && deed::verb(verb).is_some()
            || among(verb, "do done") && among(rest.split(' ').nth(1).unwrap_or_default(), "it that anything")
    });
    // "What happened yesterday?" is ours, and "what happened in Rome?" is not.
    let event = BARE_EVENT.group(question, "rest").is_some_and(only_time);
    let what_you_did =
        WHAT_YOU_DID.split(question).is_some_and(|(_, _, rest)| only_time(rest) || rest.starts_with("with "));
    you_did || event || what_you_did
}
