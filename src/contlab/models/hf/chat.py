"""Messages to tokens and back, through the model's chat template or as plain text."""

import json
import sys
from functools import cached_property
from itertools import takewhile
from typing import Any

from contlab.models.calls import CallError, Message, Reply
from contlab.models.hf.tool_calls import for_template, read_calls, set_calls
from contlab.models.likelihood import plain_text, text_content

_DEFAULT_WINDOW = 2048  # lm-eval's, for a model that states no length
_NO_LENGTH = 10**12  # a tokenizer with no limit states a far larger one
_LOOKBACK = 4  # tokens: holds the longest character
_TOOL = {
    "name": "look_up",
    "description": "Looks a word up.",
    "parameters": {
        "type": "object",
        "properties": {"word": {"type": "string", "description": "The word."}},
        "required": ["word"],
    },
}


class Chat:
    def __init__(self, tokenizer: Any, config: Any, end_tokens: frozenset[int]) -> None:
        self._tokenizer, self.end_tokens = tokenizer, end_tokens
        text = config.get_text_config()
        names = ("n_positions", "max_position_embeddings", "n_ctx", "max_seq_len")
        lengths = [*(getattr(text, name, None) for name in names), tokenizer.model_max_length]
        stated = next((int(each) for each in lengths if each and 0 < each < _NO_LENGTH), None)
        self.context = stated or sys.maxsize
        self.window = stated or _DEFAULT_WINDOW
        """The most tokens that are read to weigh a continuation."""
        self.vocabulary = len(tokenizer)
        self.has_template = bool(tokenizer.chat_template)

    def text(
        self, messages: list[Message], tools: list[dict[str, Any]] | None, templated: bool
    ) -> str:
        if tools and not (templated and self._takes_tools):
            raise CallError(
                "This model's chat template has no tool calls in a form that can be read here. "
                "Use --tools json.",
                model_down=True,
            )
        if not templated:
            return plain_text(messages)
        if not self.has_template:
            raise CallError("This model has no chat template.", model_down=True)
        return self._rendered(messages, tools, True)

    def plain(self, text: str) -> list[int]:
        """With the BOS token, if the tokenizer adds one and the text does not start with it."""
        first = self._tokenizer.bos_token or self._tokenizer.eos_token
        return self.encode(text, special=not (first and text.startswith(first)))

    def encode(self, text: str, special: bool = False) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=special, verbose=False))

    def reply_text(self, prompt: list[int], written: list[int]) -> str:
        """Decoded after the prompt's end, or SentencePiece would drop the space that leads it."""
        before = self._decode(prompt[-_LOOKBACK:])
        whole = self._decode(prompt[-_LOOKBACK:] + written)
        return whole.removeprefix(before) if whole.startswith(before) else self._decode(written)

    def read_calls(
        self, tools: list[dict[str, Any]], reply: Reply, prompt: list[int], written: list[int]
    ) -> None:
        """By the tokenizer's own account of its replies, if it has one."""
        if not getattr(self._tokenizer, "response_template", None):
            read_calls(reply)
            return
        try:
            read = self._tokenizer.parse_response(written, prefix=prompt, tools=_declared(tools))
            calls = [call["function"] for call in read.get("tool_calls") or ()]
            set_calls(reply, calls, read.get("content") or "")
        except (ValueError, LookupError, TypeError):
            reply.finish = "malformed" if reply.finish == "stop" else reply.finish
        else:
            reply.reasoning = read.get("reasoning_content") or read.get("thinking") or ""

    def _decode(self, ids: list[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(ids, **options))

    def _rendered(
        self, messages: list[Message], tools: list[dict[str, Any]] | None, to_answer: bool
    ) -> str:
        chat = [for_template(each) | {"content": text_content(each)} for each in messages]
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    chat, tools=_declared(tools), add_generation_prompt=to_answer, tokenize=False
                )
            )
        except Exception as error:  # a template is a program, and can raise anything
            raise CallError(f"The model's chat template refuses this: {error}") from error

    @cached_property
    def _takes_tools(self) -> bool:
        """The template shows the model its tools, and a call that it writes can be read back.

        Otherwise a right call in a form that is unknown here would be scored as a failure.
        """
        question, function = [{"role": "user", "content": "Hello"}], {"name": _TOOL["name"]}
        function["arguments"] = arguments = json.dumps({"word": "hello"})
        call = {"id": "123456789", "type": "function", "function": function}
        try:
            asked = self._rendered(question, [_TOOL], True)
            whole = self._rendered(
                [*question, {"role": "assistant", "tool_calls": [call]}], [_TOOL], False
            )
        except CallError:
            return False
        same = takewhile(lambda pair: pair[0] == pair[1], zip(asked, whole, strict=False))
        start = len(list(same))
        prompt, written = self.encode(whole[:start]), self.encode(whole[start:])
        self.read_calls([_TOOL], reply := Reply(self._decode(written)), prompt, written)
        read = [(each.name, each.arguments) for each in reply.tool_calls]
        return str(_TOOL["name"]) in asked and read == [(_TOOL["name"], arguments)]


def _declared(tools: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
    return [{"type": "function", "function": tool} for tool in tools] if tools else None
