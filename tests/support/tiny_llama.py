"""A tiny random Llama as a model folder, and a plain NumPy forward pass to hold it against."""

import json

import numpy as np

SPECIAL = ["<s>", "</s>", "<end>"]
LETTERS = list("abcdefghijklmnopqrstuvwxyz0123456789 :.\n")
VOCABULARY = SPECIAL + LETTERS
TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "{{ message.role[0] }}:{{ message.content }}{{ eos_token }}"
    "{% endfor %}{% if add_generation_prompt %}a:{% endif %}"
)
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "vocab_size": len(VOCABULARY),
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
    "tie_word_embeddings": False,
    "eos_token_id": 1,
}


def tokenizer_json():
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": id, "content": token, "special": True, **flags}
            for id, token in enumerate(SPECIAL)
        ],
        **dict.fromkeys(("normalizer", "pre_tokenizer", "post_processor", "padding", "truncation")),
        "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "vocab": {t: id for id, t in enumerate(VOCABULARY)}, "merges": []},
    }


def save_safetensors(path, tensors, dtype):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        stored = {
            "F32": lambda t: t,
            "F16": lambda t: t.astype("<f2"),
            "BF16": lambda t: (t.view("<u4") >> 16).astype("<u2"),
            "I8": lambda t: t.astype("i1"),
        }[dtype](tensor).tobytes()
        offsets = [len(data), len(data) + len(stored)]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": offsets}
        data += stored
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


class TinyLlama:
    def __init__(self, *, seed=0, biased=(), **config):
        self.config = CONFIG | config
        self.heads = self.config["num_attention_heads"]
        self.key_heads = self.config["num_key_value_heads"]
        self.head_size = self.config.get("head_dim", 32 // self.heads)
        self._random = np.random.default_rng(seed)
        self.weights = self._draw_weights(biased)

    def save(self, folder, *, dtype="BF16", shards=1):
        folder.mkdir(parents=True, exist_ok=True)
        special = {"bos_token": {"__type": "AddedToken", "content": "<s>"}, "eos_token": "</s>"}
        special["tokenizer_class"] = "PreTrainedTokenizerFast"
        files = {
            "config.json": self.config,
            "tokenizer.json": tokenizer_json(),
            "tokenizer_config.json": {"chat_template": TEMPLATE, **special},
        }
        places = {
            name: f"model-{number % shards}.safetensors" if shards > 1 else "model.safetensors"
            for number, name in enumerate(self.weights)
        }
        if shards > 1:
            files["model.safetensors.index.json"] = {"weight_map": places}
        for file in set(places.values()):
            held = {name: self.weights[name] for name in places if places[name] == file}
            save_safetensors(folder / file, held, dtype)
        for file, content in files.items():
            (folder / file).write_text(json.dumps(content))
        return folder

    def greedy(self, text, cap, ends=(1,)):
        """The reply to one user message: its text, finish reason, and tokens in and out."""
        prompt, written = self.prompt(text), []
        while len(written) < cap and not (written and written[-1] in ends):
            written.append(int(self.logits(prompt + written).argmax()))
        stopped = written[-1] in ends
        shown = written[:-1] if stopped else written
        reply = "".join(VOCABULARY[token] for token in shown if token >= len(SPECIAL))
        return reply, "stop" if stopped else "length", len(prompt), len(written)

    def prompt(self, text):
        return list(map(VOCABULARY.index, ["<s>", *f"u:{text}", "</s>", *"a:"]))

    def logits(self, tokens):
        x = self.weights["model.embed_tokens.weight"][tokens].astype(float)
        for layer in range(self.config["num_hidden_layers"]):
            at = f"model.layers.{layer}"
            x = x + self._attend(self._norm(x, f"{at}.input_layernorm"), f"{at}.self_attn")
            h = self._norm(x, f"{at}.post_attention_layernorm")
            gate, up = (self._linear(h, f"{at}.mlp.{part}_proj") for part in ("gate", "up"))
            x = x + self._linear(gate / (1 + np.exp(-gate)) * up, f"{at}.mlp.down_proj")
        head = "model.embed_tokens" if self.config["tie_word_embeddings"] else "lm_head"
        return self._linear(self._norm(x, "model.norm"), head)[-1]

    def _attend(self, x, at):
        q, k, v = (
            self._linear(x, f"{at}.{part}_proj").reshape(len(x), -1, self.head_size).swapaxes(0, 1)
            for part in "qkv"
        )
        k, v = (part.repeat(self.heads // self.key_heads, axis=0) for part in (k, v))
        scores = self._rotate(q) @ self._rotate(k).swapaxes(1, 2) / np.sqrt(self.head_size)
        shares = np.tril(np.exp(scores))
        mixed = shares / shares.sum(-1, keepdims=True) @ v
        return self._linear(mixed.swapaxes(0, 1).reshape(len(x), -1), f"{at}.o_proj")

    def _rotate(self, x):
        angles = np.arange(x.shape[1])[:, None] * self._frequencies()
        a, b = np.split(x, 2, axis=-1)
        cos, sin = np.cos(angles), np.sin(angles)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)

    def _frequencies(self):
        rope = self.config.get("rope_scaling") or self.config.get("rope_parameters") or {}
        base = rope.get("rope_theta", self.config["rope_theta"])
        plain = base ** -(np.arange(0, self.head_size, 2) / self.head_size)
        slowed = plain / rope.get("factor", 1)
        if rope.get("rope_type") != "llama3":
            return slowed
        turns = rope["original_max_position_embeddings"] * plain / (2 * np.pi)
        kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
        return kept * plain + (1 - kept) * slowed

    def _norm(self, x, name):
        size = np.sqrt((x**2).mean(-1, keepdims=True) + self.config["rms_norm_eps"])
        return x / size * self.weights[f"{name}.weight"]

    def _linear(self, x, name):
        return x @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0)

    def _draw_weights(self, biased):
        queries, keys = self.heads * self.head_size, self.key_heads * self.head_size
        shapes = {"model.embed_tokens": (len(VOCABULARY), 32), "model.norm": (32,)}
        if not self.config["tie_word_embeddings"]:
            shapes["lm_head"] = (len(VOCABULARY), 32)
        for layer in range(self.config["num_hidden_layers"]):
            parts = {
                "input_layernorm": (32,),
                "post_attention_layernorm": (32,),
                "self_attn.q_proj": (queries, 32),
                "self_attn.k_proj": (keys, 32),
                "self_attn.v_proj": (keys, 32),
                "self_attn.o_proj": (32, queries),
                "mlp.gate_proj": (48, 32),
                "mlp.up_proj": (48, 32),
                "mlp.down_proj": (32, 48),
            }
            shapes |= {f"model.layers.{layer}.{part}": shape for part, shape in parts.items()}
        weights = {f"{name}.weight": self._draw(shape) for name, shape in shapes.items()}
        return weights | {
            f"{name}.bias": self._draw(shape[:1]) - 1
            for name, shape in shapes.items()
            if name.rpartition(".")[2].removesuffix("_proj") in biased
        }

    def _draw(self, shape):
        """Multiples of 1/64, which every stored type holds exactly. A vector is near 1."""
        values = self._random.normal(1 if len(shape) == 1 else 0, 0.3, shape)
        return (np.round(values * 64) / 64).astype("<f4")


def logprob(llama, context, continuation):
    """Token by token. Whitespace that ends the context counts, and its start may be cut off."""
    window = llama.config["max_position_embeddings"]
    tokens = list(map(VOCABULARY.index, context + continuation))[-window - 1 :]
    own, total = len(context + continuation) - len(context.rstrip()), 0.0
    for at in range(len(tokens) - own, len(tokens)):
        logits = llama.logits(tokens[:at])
        total += logits[tokens[at]] - np.log(np.exp(logits).sum())
    return total
