"""What a plain question asks for. Runs and models that it names are written as `RUN` by then."""

import re
from typing import Literal

Topic = Literal["stopped", "real", "differs", "next", "best", "worst", "findings", "value"]

_WORDS = {
    "THING": r"(?:RUN|runs?|ones?|models?|trials?|jobs?|config\w*|settings?|variants?|prompts?|"
    r"experiments?|trainings?|results?|attempts?|setups?|candidates?|follow-? ?ups?|comparisons?|"
    r"evals?|evaluations?|(?:hyper-?)?param\w*|checkpoints?|systems?|options?|combinations?)",
    "IT": r"(?:RUN|it|this|that|they|these|those|them|we|i|both|two|THING|sweep|script|process)",
    "GAIN": r"(?:gains?|improve\w*|better|worse|beats?|beating|wins?|winner|lead|ahead|gap|edge|"
    r"differ\w*|results?|effect|drop|boost|increase|decrease|advantage|help\w*|delta|margin|"
    r"regression|change|ranking|lift|bump|jump|progress|numbers?|scores?|best|outperform\w*)",
    "ENDED": r"(?:stop(?:s|ped)?|end(?:s|ed)?|fail\w*|crash\w*|die[sd]?|dead|halt\w*|terminat\w+|"
    r"abort\w*|kill\w*|quit|exit\w*|interrupt\w*|cancel\w*|prun\w+|cut (?:short|off)|"
    r"break|broke\w*|"
    r"bl[eo]w up|err(?:or|ored|ors)|time[sd]? ?out|oom|out of memory|finish\w*|complete[sd]?|"
    r"(?:give|gave) up|shut down|(?:fall|fell) over|bail\w*|(?:go|went) down|incomplete|"
    r"unfinished)",
    "TOP": r"(?:best|top|winn(?:er|ing)|wins?|won|strongest|lead(?:s|er|ing)?|ahead|champion|"
    r"(?:highest|lowest|smallest|largest|most) \w+|better|outperform\w*|beats?|first place)",
}


def _pattern(*forms: str) -> str:
    """Compiled only when a question is asked."""
    text = "|".join(rf"\b(?:{form})\b" for form in forms)
    for name in reversed(_WORDS):
        text = text.replace(name, _WORDS[name])
    return text.replace("…", r"(?: \S+){0,8}? ")


# The first that fits is taken.
_TOPICS: dict[Topic, str] = {
    "next": _pattern(
        r"(?:what|which|where|anything|something)…(?:next|from here|left to)|what now|now what",
        r"(?:things?|what|something|anything|ideas?|THING) to (?:try|change|tune)|ideas (?:to|for)",
        r"(?:should|shall) (?:i|we) (?:train|try|raise|lower|increase|decrease|reduce|add|"
        r"continue|keep going)",
        r"next (?:steps?|moves?|THING)|worth (?:trying|running|a try)|(?:my|our) options",
        r"how to (?:improve|fix|proceed|continue|lower|reduce|raise|avoid|prevent|get)",
        r"(?:what|which) follow-? ?ups? (?:makes?|would|should|do)",
        r"(?:what|where)…(?:should|would|could|can|shall|do) (?:i|we|you)(?: \w+)? "
        r"(?:try|do|change|tune|run|tweak|adjust|look|go|explore|vary|test|fix)",
        r"which (?:knobs?|\w*param\w*|settings?)…(?:try|change|tune|tweak|adjust|turn|vary)",
        r"how (?:\w+ )?(?:i|we|you) (?:\w+ )?(?:improve|fix|proceed|continue|beat|do better|"
        r"(?:make|get)…(?:better|lower|higher|down|up)|lower|reduce|raise|avoid|prevent|stop)",
        r"(?:suggest\w*|recommend\w*|advi[cs]e|propose|ideas?|tips)$",
        r"(?:suggest\w*|recommend\w*|advi[cs]e|propose|ideas?|tips)…(?:try|improv\w+|next|IT)",
        r"(?:suggest|recommend|propose) (?:a |an |some )?(?:THING|something|changes?|fix)",
    ),
    "real": _pattern(
        r"(?:in)?significan\w+|statistical\w*|fluke|p[- ]?values?|error bars?|coincidence|"
        r"confidence intervals?|(?:seed|sampling) (?:noise|luck|variance|variation)|luck\w*|"
        r"by chance|within (?:the )?(?:noise|margin|error|variance)|(?:just|only|mere\w*) "
        r"(?:be )?(?:noise|chance|random\w*|variance|the seed)|replicat\w+|reproduc\w+|"
        r"hold up|holds up",
        r"(?:GAIN|IT)…(?:real|genuine|meaningful|reliable|robust|legit\w*|solid|trustworthy|"
        r"believable|noise|chance|random(?:ness)?|confirmed|conclusive|convincing|spurious)"
        r"(?! (?:reason|cause|problem|issue|forest|search))",
        r"(?:real|genuine|meaningful|true|actual) GAIN",
        r"(?:really|actually|truly|genuinely|reliably|clearly|definitely) (?:\w+ )?GAIN",
        r"(?:trust|believe|rely on|sure|confident|certain)…(?:GAIN|IT)",
        r"(?:GAIN|IT)…(?:hold|survive|repeat|persist|stand)…seeds?",
        r"(?:GAIN|IT)…(?:due to|down to|because of|from|explained by) (?:the |"
        r"a )?(?:random )?seeds?",
        r"(?:did|does|has)…help\w*|(?:real|signal) or (?:noise|not)|seeds? (?:alone )?explain",
    ),
    "differs": _pattern(
        r"(?:differ\w*|diff|compar(?:e[sd]?|ing)|contrast|distinguish\w*|separates?|changed|"
        r"changes|comparison|delta)…(?:RUN|IT)",
        r"(?:IT|what|anything)…(?:differ\w*|diff|compares?|changed|apart|stack up)(?! between)",
        r"RUN (?:vs|versus|against) RUN|side by side|^(?:differences?|diff)$",
        r"(?:why|how)…RUN…(?:better|worse|beat|outperform\w*|lose)…RUN",
        r"what did (?:i|we|you|RUN) change|RUN…RUN…(?:same|identical|alike)|RUN (?:have|do) that",
    ),
    "stopped": _pattern(
        r"why…(?:not|no longer|isn t|isn t IT) (?:running|going|training)|why…only \d+",
        r"(?:why|how come|how did|reason|cause[ds]?|what made|explain|what)…"
        r"IT…ENDED(?! (?:loss|value|score|accuracy))(?! (?:improving|learning|with))",
        r"(?:what|who|why|reason|cause)(?: \w+){0,2} ENDED|why (?:\w+ )?the \w+ ENDED",
        r"(?:did|has|is|was|have|were) (?:\S+ ){0,3}?IT…(?:ENDED|still (?:running|going)|done)",
        r"(?:IT|the|my)…ENDED…(?:why|how come|what happened|reason|cause)",
        r"(?:stop|exit|failure|crash|termination) (?:reason|cause|code)|status|which…ENDED",
        r"what happened…ENDED",
    ),
    "worst": _pattern(r"(?:worst|weakest|poorest) THING", r"(?:THING|which|who)…(?:worst|worse)"),
    "best": _pattern(
        r"(?:best|top|winning|strongest|leading)(?:[- ](?:performing|scoring|\d+))? THING",
        r"(?:which|what)(?: of)?(?: \w+){0,2} THING…TOP",
        r"(?:which|who|what)(?: (?:is|was|are|s|did|does|has|had|got|gave|came|comes|out|on|the|"
        r"my|our|of|them|these|those|two|RUN|and|or|performed|performs|worked|works|scored|scores|"
        r"in|currently|looks|do))* TOP(?=$| (?:so far|overall|here|RUN|of|in|on|by|at|among|"
        r"between|out|now|and|we|i))",
        r"RUN…(?:better|worse|beats?|outperform\w*|ahead of|best)",
        r"(?:is|was) (?:this|it|that)(?: one)? (?:the )?(?:best|better)",
        r"rank(?:ing)?…THING|rank (?:them|THING)|leaderboard|ranking|winner|^best(?: so far)?$",
        r"(?:which|what)(?: THING)?…(?:pick|choose|use|ship|deploy|keep|go with|prefer)$",
    ),
    "findings": _pattern(
        r"(?:IT|loss|there|any|why|signs? of)…(?:over-?fit\w*|diverg\w+|plateau\w*|nan|converg\w+|"
        r"healthy|unstable|spik\w+|(?:stop\w*|still|not) (?:improving|learning))",
        r"what(?: \w+)? (?:happened|wrong|going on)|(?:anything|something) wrong|any problems?",
    ),
    "value": _pattern(
        r"(?:what|which|when|how \w+|tell me|show me|give me)(?: \S+){0,6} FIELD",
        r"(?:best|final|last) (?:FIELD|epoch|step|value|score)",
    ),
}
_ELSEWHERE = re.compile(r"\b(?:in general|usually|typically|in theory|what does \S+ mean)\b")
_PARTS = re.compile(
    r"[?;!\n]+|\.\s+|,? (?:and|also|then) (?=(?:what|why|which|how|is|was|can|should|did)\b)"
)


def topics(text: str) -> list[Topic]:
    """One for each part of the message that asks something known, in order."""
    found = [topic for part in _PARTS.split(text) if (topic := _topic(part))]
    return list(dict.fromkeys(found or filter(None, [_topic(text)])))


def _topic(part: str) -> Topic | None:
    words = " ".join(re.findall(r"[\w-]+", part)[:60])
    if _ELSEWHERE.search(words):
        return None
    for topic, pattern in _TOPICS.items():
        if re.search(pattern, words):
            return topic
    return None
