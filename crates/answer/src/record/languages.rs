//! The plainest questions about the record in languages other than English.
//!
//! Each pattern goes through Spanish, French, German, Italian, Portuguese, Dutch, Russian, Polish, Turkish, Hindi,
//! Arabic, Korean, Chinese and Japanese, in that order, leaving out those that have no plain form.

use sayso_text::pattern::FEW;
use sayso_text::patterns;

use super::{Topic, period};

const JOB: &str = "automati[sz][a-z]+|automazione|automacao|automation|automatyzacj.|otomasyon[a-z]*|copia de seguridad|sauvegarde\
    |sicherung|backup(?:en)?|workflow|автоматизац[^ ]+|бэкап|ऑटोमेशन|الأتمتة|[^ ]*(?:自动化|自動化|자동화|备份|バックアップ|백업)[^ ]*";

patterns! {
    ABILITIES = "que (?:puedes|sabes) hacer$|que (?:peux tu|sais tu|pouvez vous) faire$|ce que tu (?:peux|sais) faire$\
        |was (?:kannst du|konnen sie)(?: alles)?(?: tun| machen)?$|cosa (?:puoi|sai) fare$|o que (?:voce )?(?:pode|sabe|podes) fazer$\
        |wat (?:kun|kan) (?:je|jij)(?: allemaal)?(?: doen)?$|что ты (?:умеешь|можешь)(?: делать)?$|co (?:potrafisz|umiesz)$\
        |ne(?:ler)? yapabilirsin|क्या कर सकते (?:हो|हैं)|ماذا يمكنك أن تفعل|(?:뭘|무엇을|뭐) 할 수 있[^ ]*|你(?:能|会|可以)做些?什么[^ ]?\
        |(?:あなたは)?何ができ(?:る|ます)[^ ]*";
    MODEL = "que modelo (?:eres|usas|estas usando)|quel modele (?:es tu|utilises tu)|welches modell (?:bist|nutzt|verwendest|benutzt) du\
        |(?:che|quale) modello (?:sei|usi)|(?:que|qual) modelo voce (?:e|usa)|welk model (?:ben|gebruik) je|какая ты модель\
        |你(?:是|用的?是?)(?:什么|哪个)模型";
    TOOLS = "que herramientas tienes|quels outils (?:as tu|avez vous)|welche (?:tools|werkzeuge) hast du|(?:quali|che) strumenti hai\
        |(?:que|quais) ferramentas voce tem|welke tools heb je|какие (?:у тебя )?(?:есть )?инструменты(?: у тебя(?: есть)?)?$\
        |你有(?:哪些|什么)工具|どんなツールが使え[^ ]*";
    WAITING = "aprobaciones pendientes|pendientes? de (?:aprobacion|aprobar)|da approvare|espera mi aprobacion|approbations? en attente|attend mon approbation\
        |(?:ausstehende|offene) (?:genehmigungen|freigaben)|wartet{FEW} auf (?:mich|meine (?:freigabe|genehmigung))\
        |approvazioni in (?:sospeso|attesa)|aprovacoes pendentes|wacht{FEW} op (?:mij|mijn goedkeuring)|жд[её]т (?:моего )?(?:одобрения|подтверждения)\
        |승인 대기[^ ]*|[^ ]*(?:待审批|待批准|等我(?:批准|审批)|等待我?的?(?:批准|审批)|承認待ち)[^ ]*";
    RULES = "necesitas (?:mi )?(?:aprobacion|permiso)|as tu besoin de mon (?:approbation|accord)|brauchst du (?:meine |eine )?(?:genehmigung|freigabe)\
        |hai bisogno della mia approvazione|precisa da minha aprovacao|[^ ]*需要我的?(?:批准|审批)吗";
    SCHEDULES = "(?:que|cuales|cuantos) (?:recordatorios|alarmas|automatizaciones) tengo|mis (?:recordatorios|automatizaciones)|mes (?:rappels|automatisations)\
        |quels rappels|welche (?:erinnerungen|automatisierungen) habe ich|meine (?:erinnerungen|automatisierungen|wecker)$|woran (?:wolltest|sollst) du mich erinnern|(?:quali|che) promemoria ho\
        |i miei promemoria|(?:que|quais) lembretes|meus lembretes|welke herinneringen heb ik|mijn herinneringen$|какие у меня(?: есть)? напоминания\
        |мои напоминания|jakie mam przypomnienia|hatırlatıcılarım[^ ]*|[^ ]*(?:我有(?:哪些|什么)(?:提醒|定时任务)|我的提醒|どんなリマインダー|リマインダーは(?:何|あり))[^ ]*";
    RUNS = "que (?:hiciste|has hecho|se ejecuto)(?: hoy| ayer| anoche)?$|(?:lo|la) (?:enviaste|has enviado)|(?:enviaste|has enviado|borraste) (?:el|la|los)\
        |(?:se ejecuto|fallo|funciono|que hizo) (?:la|el|mi) (?:{JOB})|qu (?:as tu|est ce que tu as) fait(?: hier| aujourd hui| cette nuit)?$\
        |(?:as tu|tu (?:l )?as|avez vous) (?:envoye|supprime)|qu a fait (?:mon|l|la) (?:{JOB})|(?:{JOB}) a t (?:elle|il) (?:tourne|fonctionne|echoue|ete)\
        |was hast du(?: heute| gestern)? (?:gemacht|getan)|hast du{FEW} (?:gesendet|geschickt|verschickt|geloscht)|(?:ist|lief) (?:das|die|der|meine?) (?:{JOB}){FEW} (?:gelaufen|fehlgeschlagen)\
        |was hat (?:die|meine|der|mein) (?:{JOB}){FEW} (?:gemacht|getan)|cosa hai fatto(?: ieri| oggi)?$|hai (?:inviato|mandato|cancellato)|cosa ha fatto (?:l|la mia|il) (?:{JOB})\
        |o que (?:voce fez|fizeste)(?: ontem| hoje)?$|voce (?:enviou|apagou)|o que (?:a|o)(?: minha)? (?:{JOB}) fez|wat heb je(?: gisteren| vandaag)? gedaan\
        |heb je{FEW} (?:verstuurd|verzonden|verwijderd)|что ты(?: вчера| сегодня)? с?делал(?: вчера| сегодня)?$|ты(?: это| его)? (?:отправил|удалил)|что сделала?(?: моя)? (?:{JOB})\
        |co(?: wczoraj| dzisiaj)? zrobiłes|czy wysłałes|ne yaptın$|gonderdin mi|तुमने{FEW} क्या किया|ماذا فعلت|هل أرسلت|(?:어제|오늘) 뭐 했[^ ]*|보냈(?:어|나요|니)\
        |[^ ]*(?:(?:你|自动化)(?:昨天|今天)?做了什么|(?:发送|发出去|运行|执行)了吗|(?:昨日|今日)は?何をし(?:た|ました)|(?:送信|実行)(?:した|しましたか|されましたか)$|送りましたか)[^ ]*";
    NAMES_A_JOB = "{JOB}";
}

/// `question` is in plain form.
pub(super) fn topic(question: &str) -> Option<Topic> {
    let shapes = [
        (&ABILITIES, Topic::Abilities),
        (&MODEL, Topic::Model),
        (&TOOLS, Topic::Tools),
        (&WAITING, Topic::Waiting),
        (&RULES, Topic::Rules),
        (&RUNS, Topic::Runs),
        (&SCHEDULES, Topic::Schedules),
    ];
    shapes.into_iter().find_map(|(shape, topic)| shape.is_in(question).then_some(topic)).or_else(|| {
        // An automation and a day that has passed, in any order, are a question about its runs.
        (NAMES_A_JOB.is_in(question) && period::names_a_recent_day(question)).then_some(Topic::Runs)
    })
}
