"""Messages to tokens and back, as the model's own tokenizer and chat template say."""

import json
import re
from functools import partial
from typing import NoReturn

import jinja2
import tokenizers
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel, ConfigDict

from contlab.errors import InputError
from contlab.models.calls import CallError, Message
from contlab.models.likelihood import text_content
from contlab.models.local import sources
from contlab.models.local.llama import Config
from contlab.models.local.sources import ModelFiles

# These tags only mark the assistant's words for training.
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")


class _NamedTemplate(BaseModel):
    name: str
    template: str


class _TokenizerConfig(BaseModel):
    model_config = ConfigDict(extra="allow")

    chat_template: str | list[_NamedTemplate] | None = None


class _GenerationConfig(BaseModel):
    eos_token_id: int | list[int] | None = None


class Tokenizer:
    def __init__(self, source: ModelFiles) -> None:
        text = source.text(sources.TOKENIZER)
        try:
            # Training leaves these two set, and they would cut or pad a prompt unseen.
            whole = json.loads(text) | {"truncation": None, "padding": None}
            loaded = tokenizers.Tokenizer.from_str(json.dumps(whole))
            # Since 1.0 a tokenizer is compiled before use; transformers still pins older ones.
            self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        except Exception as error:  # the library raises nothing narrower
            path = source.folder / sources.TOKENIZER
            raise InputError(f"{path} is not a tokenizer that can be read: {error}.") from error

    def encode(self, text: str, special: bool = False) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=special).ids)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True))

    def count(self, text: str) -> int:
        return len(self.encode(text))


class Chat:
    def __init__(self, source: ModelFiles, config: Config) -> None:
        stated = source.read(sources.TOKENIZER_CONFIG, _TokenizerConfig)
        special = _special_tokens(source.read(sources.SPECIAL_TOKENS, _TokenizerConfig), stated)
        self._template = _compile(source, _template_text(source, stated), special)
        self.vocabulary = config.vocab_size
        self.tokenizer = Tokenizer(source)
        self._bos = special.get("bos_token")
        self.context = config.max_position_embeddings
        self.end_tokens = self._end_tokens(source, config, special.get("eos_token", ""))

    def prompt(self, messages: list[Message]) -> list[int]:
        plain = [_as_text(message) for message in messages]
        try:
            ids = self.tokenizer.encode(self._template.render(messages=plain))
        except Exception as error:  # a template is a program, and can raise anything
            raise CallError(f"The model's chat template refuses this: {error}") from error
        return self._readable(ids)

    def plain(self, text: str) -> list[int]:
        """With no template, and with the BOS token if the tokenizer adds one."""
        has_bos = bool(self._bos and text.startswith(self._bos))
        return self._readable(self.tokenizer.encode(text, special=not has_bos))

    def reply_text(self, prompt: list[int], written: list[int]) -> str:
        return self.tokenizer.decode(written)

    def _readable(self, ids: list[int]) -> list[int]:
        if not ids or max(ids) >= self.vocabulary:
            raise CallError("The model's tokenizer gives a prompt that its weights cannot read.")
        return ids

    def _end_tokens(self, source: ModelFiles, config: Config, eos_token: str) -> list[int]:
        """A fine-tune often names its end of turn in only one of these three places."""
        generation = source.read(sources.GENERATION_CONFIG, _GenerationConfig)
        spelled = self.tokenizer.encode(eos_token)
        found = set(spelled if len(spelled) == 1 else ())
        for given in (config.eos_token_id, generation.eos_token_id):
            found.update([given] if isinstance(given, int) else given or ())
        if ends := sorted(token for token in found if 0 <= token < config.vocab_size):
            return ends
        raise source.unsupported("it names no token that ends a reply")


def _as_text(message: Message) -> Message:
    if message.get("tool_calls") or message.get("role") == "tool":
        raise CallError("A local model has no native tool calls. Use --tools json.")
    return {**message, "content": text_content(message)}


def _special_tokens(*configs: _TokenizerConfig) -> dict[str, str]:
    return {
        name: value.get("content", "") if isinstance(value, dict) else value
        for config in configs
        for name, value in (config.model_extra or {}).items()
        if name.endswith("_token") and isinstance(value, str | dict)
    }


def _template_text(source: ModelFiles, stated: _TokenizerConfig) -> str:
    text = source.text(sources.TEMPLATE) if source.has(sources.TEMPLATE) else stated.chat_template
    if isinstance(text, list):
        text = next((named.template for named in text if named.name == "default"), None)
    if not text:
        raise InputError(
            f"local/{source.name} has no chat template, so it is probably a base model. "
            f"Run it as hf/{source.name}, use its instruction-tuned version, or put a "
            f"{sources.TEMPLATE} in its folder."
        )
    return text


def _compile(source: ModelFiles, text: str, special: dict[str, str]) -> jinja2.Template:
    """As transformers does, but with no clock: a prompt must be the same tomorrow."""
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    names = {"add_generation_prompt": True, "tools": None, "raise_exception": _refuse}
    try:
        return sandbox.from_string(_GENERATION_TAG.sub(r"\1\2with\3", text), special | names)
    except jinja2.TemplateError as error:
        raise source.unsupported(f"its chat template cannot be read ({error})") from error


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
