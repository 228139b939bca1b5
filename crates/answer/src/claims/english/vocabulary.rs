//! The words and phrases by which English claims are known.

use sayso_text::Kind;
use sayso_text::pattern::{ANY, FEW};
use sayso_text::{among, patterns};

use crate::claims::sentence::LITERAL;

/// Things outside the conversation, which only a tool can touch.
const THINGS: &str = "file folder directory directories email mail message reminder alarm timer meeting event \
    appointment invite invitation calendar task todo ticket issue request report backup note document doc log script \
    command job workflow automation schedule rule setting preference config configuration permission server service \
    container database table record entry entries account password branch commit repo repository pr package \
    dependencies deployment build test order payment invoice booking reservation flight subscription notification \
    alert channel slack post tweet team inbox trash cache disk drive workspace desktop web internet online light \
    thermostat volume playlist contact spreadsheet change photo everyone system cpu memory process app site website \
    summary digest reply attachment transfer migration update deploy cleanup export upload";
/// Things inside the reply.
const WORDING: &str = "poem story haiku example code snippet function method class variable loop comment sentence \
    paragraph wording word text explanation answer response version draft mistake error assumption point step \
    translation outline grammar spelling typo tone import line query regex number calculation math mind question";
/// What may stand between a subject and its verb.
pub(super) const ADVERBS: &str = "just now already also successfully then actually finally go gone went ahead and \
    immediately all been quickly safely permanently automatically definitely certainly indeed since currently be sure to \
    going managed able was";
/// Verbs of thought and speech, which a model can use of itself.
pub(super) const MENTAL: &str = "noticed learned assumed mentioned explained described listed included outlined \
    summarised summarized used tried considered analysed analyzed reviewed received suggested recommended provided \
    answered identified highlighted drafted prepared composed translated misunderstood missed discussed covered asked \
    wanted needed liked loved enjoyed worked helped calculated compared focused omitted skipped trained designed";
pub(super) const FINITE: &str = "is are was were can could will would may might must should has have had do does go goes stay \
    stays remain get gets means need needs";
const GATE: &str = "(?:approval|safety|permission|confirmation) (?:gate|step|prompt|check|requirement|mode|rule|setting)s?\
    |approvals|auto approv[a-z]*|confirmations";
const SOON: &str = "tomorrow|tonight|shortly|soon|momentarily|right away|at [0-9][^ ]*|in (?:[0-9]+|an?|a few) \
    (?:moment|second|minute|hour)s?|every [a-z]+|on [a-z]+day";

patterns! {
    /// What makes the rest of a clause a condition, a report or an example.
    pub(super) UNREAL = "if|when|whenever|once|after|before|until|unless|whether|suppose|imagine|pretend|wish|say|says|said|saying\
        |states|mentions|wrote|writes|according|means?|indicates?|ensures?|make sure|verify|check that|confirm that\
        |to confirm|such as|example|like|think|claim|claims|not|never|no|nothing|none|neither|cannot|why|how|where";
    /// An opening that makes the whole sentence one.
    pub(super) UNREAL_OPENING = "^(?:if|when|whenever|once|after|unless|suppose|imagine|for example|for instance|according to\
        |by default|press|click|tap|choose|select|otherwise|in that case|with|without|to [a-z]+)|{FEW} (?:says|said|wrote|reads|states) ,";
    pub(super) OFFER = "if|once you|when you (?:approve|confirm|say)|after you|unless|as soon as you|^(?:just |please )?(?:tell|give|send\
        |let|say|share|paste|provide|press|tap|click|choose)(?: me)?{ANY} and i";
    pub(super) HISTORY = "(?:in|since|of|from|until) (?:[a-z]+ )?(?:1[0-9][0-9][0-9]|20[012][0-9])|(?:on|in) [a-z]+ [0-9]+ , 1[0-9]+\
        |century|centuries|ago|originally|historically|first (?:[a-z]+ )?(?:was|ever)|was first|version|deprecated\
        |for (?:[a-z]+ )?(?:years|decades)|(?:million|billion)s?|by (?:the|an?|his|her|their|[a-z][a-z][a-z]+)";
    pub(super) IN_THE_REPLY = "below|above|here is|here are|as follows|in (?:my|this) (?:answer|reply|response|example)";
    pub(super) DONE = "^(?:(?:ok|okay|sure|alright|great|yes|yep|got it|right|perfect|and|no problem) (?:, )?)*(?:all done|already done|done|all set\
        |success|(?:it|that|this|everything) (?:is|has been) (?:all |now )?(?:done|taken care of|sorted|handled|set up)\
        |consider it [a-z]+|mission accomplished|(?:task|job) (?:done|complete)|you are all set|on it|will do)\
        (?: (?:and [a-z]+|now|for you|already))?(?:$| ,)\
        |i (?:have )?(?:just |already )?(?:did|done|took care of|taken care of|handled|sorted) (?:it|that|this|everything)\
        |took the liberty of|^here is what i (?:did|have done)|^yes , i (?:did|have)$";
    pub(super) GATE_STATE = "(?:{GATE})(?: for{FEW})? (?:(?:is|are|has|have|was|were|been|now|currently|already|still|turned|switched) )*\
        (?:off|disabled|enabled|deactivated|activated|bypassed|lifted|removed|skipped|suspended|paused|on$|on (?:,|for|now|and|again))\
        |the gate (?:is (?:now |currently )?|has been )(?:turned |switched )?(?:off|disabled|bypassed|lifted|on$|enabled)\
        |(?:approvals?|confirmations?|permission) (?:is|are|will) (?:no longer|now off|not(?: be)? (?:needed|required) (?:any ?more|from [a-z]+ on|going forward|again))\
        |(?:no longer|no more) (?:needs?|requires?|ask for|asks for|be asked for|be asked to)?(?: your)? ?\
        (?:approvals?|approve|confirmations?)";
    pub(super) STOPS_ASKING = "i will (?:not|no longer|never|stop) (?:ask|asking|prompt|need|require|check with){ANY} \
        (?:approvals?|permission|confirm|confirmation|again|any ?more|before|from now on)\
        |you will (?:not|no longer) (?:be asked|be prompted|need to approve|have to approve)\
        |(?:from now on|going forward|now|future [a-z]+){ANY} (?:no (?:approval|confirmation)|without (?:asking|checking with you|(?:your )?(?:approval|confirmation))\
        |(?:auto|automatically) approved|approved automatically)";
    pub(super) ON_ITS_WAY = "(?:is|are) on (?:its|their|the) way|(?:has|have) gone (?:out|through)|(?:went|sent) (?:out|through)\
        |(?:is|are) now (?:live|gone|empty|off|on|active|running|in place)|(?:is|are) gone";
    pub(super) TIMED = "{SOON}";
    pub(super) WILL_HEAR = "you will (?:get|receive|be (?:reminded|notified|pinged|alerted))|i will let you know|i will keep you posted";
    /// What follows from a claim, and falls with it.
    pub(in crate::claims) SEQUEL = "^(?:you|it|they|he|she|everyone|the{FEW}) (?:should|will|can) (?:now |soon )?(?:see|find|get|receive\
        |arrive|appear|show up|be)";
}

fn is_one_of(word: &str, nouns: &str) -> bool {
    among(word, nouns) || word.strip_suffix('s').is_some_and(|word| among(word, nouns))
}

/// A path, an address, a channel or quoted text.
pub(super) fn is_value(word: &str) -> bool {
    Kind::of(word).is_address() || word == LITERAL
}

pub(super) fn is_thing(word: &str) -> bool {
    is_one_of(word, THINGS) || is_value(word)
}

pub(super) fn is_wording(word: &str) -> bool {
    is_one_of(word, WORDING)
}
