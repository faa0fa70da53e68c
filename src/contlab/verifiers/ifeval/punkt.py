"""NLTK's rules for sentences, with short tables in place of the model that it would download."""

from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer, PunktToken

# As in a newspaper. To IFEval's own scorer, "e.g.", "i.e." and "etc." end a sentence.
_ABBREVIATIONS = """
mr mrs ms dr prof jr sr st gen col lt maj adm sen rep messrs vs v co corp inc ltd bros ave ft
jan feb aug sep sept oct nov dec a.m p.m u.s u.s.a u.k u.n d.c l.a n.y ph.d j.k calif fla
"""
# With a capital, these begin a sentence even after an abbreviation or an initial.
_OPENERS = """
the this these there it he they i in but so yet if when while since although though however
meanwhile moreover instead indeed thus most many some both even according despite under
"""
_SEEN_IN_LOWER_CASE = 1 << 5  # Punkt's flag for a word inside a sentence


class _Token(PunktToken):  # type: ignore[misc]
    @property
    def is_initial(self) -> bool:
        """A lone I is far more often a numeral, as in an outline."""
        return self.tok != "I." and bool(super().is_initial)


def tokenizer() -> PunktSentenceTokenizer:
    parameters = PunktParameters()
    parameters.abbrev_types.update(_ABBREVIATIONS.split())
    for word in _OPENERS.split():
        parameters.add_ortho_context(word, _SEEN_IN_LOWER_CASE)
    return PunktSentenceTokenizer(parameters, token_cls=_Token)
