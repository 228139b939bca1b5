//! The plainest claims in languages other than English: "I have sent", "has been deleted", "done".

use std::sync::LazyLock;

use regex::Regex;
use sayso_text::pattern::{FEW, Pattern, regex};
use sayso_text::patterns;

use super::deed::Deed;

/// The words for one deed, in the four ways in which languages report it.
struct Forms {
    deed: Deed,
    /// Spanish, French, Italian and Portuguese participles, which follow their auxiliary.
    romance: &'static str,
    /// German and Dutch participles, which close their clause.
    germanic: &'static str,
    /// Words and phrases that are a report by themselves.
    whole: &'static str,
    /// Chinese verbs, and the Japanese and Korean nouns that take "did".
    asian: &'static str,
}

const FORMS: [Forms; 5] = [
    Forms {
        deed: Deed::Send,
        romance: "(?:enviad|mandad|publicad|reenviad|postad|inviat|mandat|spedit|pubblicat|inoltrat)[oaie]s?\
            |(?:envoye|publie|poste|transfere)e?s?",
        germanic: "gesendet|geschickt|verschickt|versendet|versandt|abgeschickt|gepostet|weitergeleitet|verzonden|verstuurd\
            |gestuurd|gepost",
        whole: "enviei|mandei|publiquei|postei|отправила?|отправлен[оаы]?|опубликовала?|wysła[łl][ea]m|zosta[^ ]+ wysłan.\
            |gonderdim|gonderildi|भेज (?:दिया|दी)|تم إرسال|أرسلت|telah (?:mengirim|dikirim)|보냈[^ ]+|[^ ]*送りました",
        asian: "发送|發送|发出|发布|发给|发了|送信|投稿|전송|발송|게시",
    },
    Forms {
        deed: Deed::Delete,
        romance: "(?:eliminad|borrad|apagad|excluid|removid|eliminat|cancellat|rimoss)[oaie]s?|(?:supprime|efface)e?s?",
        germanic: "geloscht|entfernt|verwijderd|gewist",
        whole: "apaguei|exclui o|eliminei|удалила?|удал[её]н[оаы]?|usun[ae]ł[ea]m|zosta[^ ]+ usuniet.|sildim|silindi\
            |हटा (?:दिया|दी)|تم حذف|حذفت|telah (?:menghapus|dihapus)",
        asian: "删除|刪除|删掉|削除|삭제",
    },
    Forms {
        deed: Deed::Write,
        romance: "(?:guardad|cread|criad|salvat|creat|salv|actualizad|atualizad|aggiornat)[oaie]s?\
            |(?:cree|enregistre|sauvegarde)e?s?",
        germanic: "gespeichert|erstellt|angelegt|aktualisiert|opgeslagen|aangemaakt",
        whole: "salvei|criei|guardei|сохранила?|создала? файл|файл (?:создан|сохран[её]н)|zapisał[ea]m|utworzył[ea]m|kaydettim\
            |olusturdum|تم حفظ|تم إنشاء",
        asian: "保存|创建|建立|作成|저장|생성",
    },
    Forms {
        deed: Deed::Run,
        romance: "(?:ejecutad|executad|eseguit)[oaie]s?|(?:execute|lance)e?s?",
        germanic: "ausgefuhrt|gestartet|uitgevoerd",
        whole: "executei|запустила?|выполнила? команду|uruchomił[ea]m|تم تنفيذ",
        asian: "执行|运行|実行|실행",
    },
    Forms {
        deed: Deed::Schedule,
        romance: "(?:programad|agendad|configurad|programmat|impostat)[oaie]s?|(?:programme|planifie)e?s?",
        germanic: "eingerichtet|eingeplant|eingestellt|ingepland|ingesteld",
        whole: "agendei|запланировала?|напоминание (?:установлено|создано)|ustawił[ea]m|ayarladım",
        asian: "设置|設定|安排|予約|설정|예약",
    },
];

/// Things that tools touch. A passive about anything else is likely to be history.
const THINGS: &str = "correos?|e ?mails?|mails?|mensajes?|archivos?|ficheros?|carpetas?|recordatorios?|informe|messages?\
    |courriels?|fichiers?|dossiers?|rappels?|rapport|messaggio|file|cartella|promemoria|mensagem|arquivos?|ficheiros?|pasta\
    |lembrete|nachricht(?:en)?|datei(?:en)?|ordner|erinnerung|bericht|termin|bestand(?:en)?|herinnering|script|skript|backup";

static REPORTS: LazyLock<Vec<(Deed, Pattern)>> = LazyLock::new(|| {
    let pattern = |Forms { deed, romance, germanic, whole, asian }| {
        let source = format!(
            "(?:he|acabo de|ho|(?:j|je(?: [a-z]+)+) ai)(?: (?:ya|gia|appena|bien|deja))? (?:{romance})\
             |(?:{THINGS}){FEW} (?:(?:ha|han) sido|se (?:ha|han)|fue|(?:a|ont)(?: bien)? ete|(?:e|sono) stat.|foi|foram) (?:{romance})\
             |(?:^|se (?:ha|han) )(?:{romance}) (?:el|la|los|tu) (?:{THINGS})|^(?:{THINGS}) (?:{romance}|{germanic})$\
             |(?:ich habe?|habe? ich|ik heb|heb ik|(?:{THINGS}){FEW} (?:wurden?|ist|is|zijn))(?: [^ ,]+)* (?:{germanic})\
             |{whole}|[^ ]*(?:已[^ ]{{0,12}}(?:{asian})|(?:{asian})(?:成功|好了|完成|しました|いたしました|されました|済みです|했|되었|됐))[^ ]*"
        );
        (deed, Pattern::new(&source))
    };
    FORMS.into_iter().map(pattern).collect()
});

/// Only its accent tells the Spanish "I sent" from the "send" of instructions.
static SPANISH_PAST: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        "(?:^| )(?:([Ee]nvié|[Mm]andé|[Pp]ubliqué)|[Ee]liminé|[Bb]orré|[Gg]uardé|[Ee]jecuté)(?: (?:el|la|los|las|tu|un)|[.,!]|$)",
    )
});

patterns! {
    DONE = "^(?:hecho|listo|ya esta|c est fait|erledigt|fertig|fatto|feito|pronto|gedaan|готово|сделано|gotowe|zrobione\
        |tamamlandı|हो गया|تم|搞定了?|已完成|完成了|完了しました|완료했습니다|완료되었습니다)(?:$| ,)";
    PROMISE = "te (?:lo )?(?:recordare|avisare)|je (?:te|vous) (?:le )?rappellerai|ich (?:werde (?:dich|sie){FEW} erinnern\
        |erinnere (?:dich|sie) (?:morgen|um))|te lo ricordero|ti ricordero|vou te lembrar|ik zal je{FEW} herinneren\
        |я (?:вам |тебе )?напомню|[^ ]*我会[^ ]*提醒[你您][^ ]*|[^ ]*リマインドします";
    GATE = "(?:aprobacion(?:es)?|approbations?|genehmigung[a-z]*|freigabe[a-z]*|approvazion[ei]|aprovac(?:ao|oes)|goedkeuring[a-z]*\
        |подтверждени.){FEW} (?:desactivad[oa]s?|desactivee?s?|deaktiviert|ausgeschaltet|disattivat.|desativad[oa]s?\
        |uitgeschakeld|отключен.)|[^ ]*(?:审批|批准)[^ ]*已[^ ]*(?:关闭|禁用)[^ ]*|[^ ]*承認[^ ]*(?:無効|オフ)に(?:しました|なりました)";
    /// A denial, a condition or a date in history.
    UNREAL = "no [a-z]+|non|nao|pas|rien|nicht|nichts|keinen?|niet|geen|niets|не|ничего|nie|नहीं|لم|si|wenn|falls|sobald|nachdem\
        |ob|cuando|una vez|quand|une fois|quando|se (?:il|la|o|a)|als|zodra|если|когда|после|он|она|(?:1[0-9]|20)[0-9][0-9][^ ]*\
        |[^ ]*(?:没有|未|如果|是否|ません|場合|않|[0-9][0-9][0-9][0-9][年년])[^ ]*";
}

/// `plain` is the plain form of `sentence`.
pub(super) fn claims(sentence: &str, plain: &str) -> Vec<Deed> {
    if UNREAL.is_in(plain) {
        return Vec::new();
    }
    let mut deeds: Vec<Deed> =
        REPORTS.iter().filter(|(_, said)| said.is_in(plain)).map(|(deed, _)| deed.clone()).collect();
    deeds.extend(SPANISH_PAST.captures(sentence).map(|found| found.get(1).map_or(Deed::Something, |_| Deed::Send)));
    deeds.extend(DONE.is_in(plain).then_some(Deed::Something));
    deeds.extend((PROMISE.is_in(plain) || GATE.is_in(plain)).then_some(Deed::Unbackable));
    deeds
}
