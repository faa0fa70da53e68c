"""From a model's name to what answers for it, with the right key and no other."""

import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from contlab import settings
from contlab.errors import InputError, suggest
from contlab.models import hf
from contlab.models.calls import OTHER_PROVIDERS, Model, Price
from contlab.models.function import function_model
from contlab.models.prices import FREE, listed_price, per_million
from contlab.models.stored import stored_source

_NAME_AT_URL = re.compile(r"(.+?)@(https?://.*)", re.IGNORECASE)
_NAMED_ENDPOINT = re.compile(r"CONTLAB_ENDPOINT_(\w+)_URL")

_LOCAL_TIMEOUT = 3600  # a call waits its turn behind whole batches


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_name: str | None = None
    url_name: str | None = None
    """The setting that gives it another address."""
    limit: int | None = None
    hosted: bool = True
    """Needs a key, has listed prices, and does not swap the model behind a name."""


_PRESETS = {
    "openai": Endpoint("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": Endpoint("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    "google": Endpoint("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "openrouter": Endpoint("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "together": Endpoint("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "fireworks": Endpoint("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    # Ollama answers one call at a time, and a wait in its queue would count against the time-out.
    "ollama": Endpoint("http://127.0.0.1:11434/v1", None, "OLLAMA_BASE_URL", limit=1, hosted=False),
}
_OTHER_KEY_NAMES = {"GEMINI_API_KEY": "GOOGLE_API_KEY"}


@dataclass(frozen=True)
class ProviderStatus:
    provider: str
    ready: bool
    detail: str


def endpoints() -> dict[str, Endpoint]:
    """Every provider that is reached over HTTP: the presets, and the user's named endpoints."""
    values = settings.values()
    named = {
        match[1].lower(): Endpoint(url, f"CONTLAB_ENDPOINT_{match[1]}_KEY", hosted=False)
        for name, url in values.items()
        if (match := _NAMED_ENDPOINT.fullmatch(name))
    }
    presets = {
        name: replace(preset, url=values.get(preset.url_name or "", preset.url))
        for name, preset in _PRESETS.items()
    }
    return presets | {name: endpoint for name, endpoint in named.items() if name not in presets}


def readiness() -> list[ProviderStatus]:
    """Which providers have what they need. Sends no request."""
    found = [ProviderStatus("local", True, "runs on this machine, with no key")]
    how = "runs here, on a GPU if there is one" if hf.is_installed() else f"needs {hf.INSTALL}"
    found.append(ProviderStatus("hf", hf.is_installed(), how))
    for name, endpoint in endpoints().items():
        if _lacks_key(name, endpoint):
            found.append(ProviderStatus(name, False, f"set {endpoint.key_name}"))
        elif endpoint.hosted and _key(endpoint.key_name):
            found.append(ProviderStatus(name, True, f"{endpoint.key_name} is set"))
        else:
            host = urlsplit(endpoint.url).netloc.rpartition("@")[2]
            found.append(ProviderStatus(name, True, f"if a server is running at {host}"))
    return found


def resolve(
    name: str, api_key_env: str | None = None, *, to_call: bool = True, images: bool = False
) -> Model:
    """Without `to_call`, as for an estimate, nothing is downloaded and no key is needed."""
    provider, _, model = name.partition("/")
    provider = provider.lower()
    if match := _NAME_AT_URL.fullmatch(name):
        resolved = _at_url(name, match[1], match[2], api_key_env)
    # An endpoint that the user has named `hf` keeps its name.
    elif model and (provider == "local" or (provider == "hf" and provider not in endpoints())):
        resolved = _local(name, provider, model, to_call)
    elif stored_source(name):
        raise InputError(f"{name} holds replies that exist already, and cannot be asked here.")
    elif provider in OTHER_PROVIDERS and model:
        resolved = OTHER_PROVIDERS[provider](name, model)
    elif provider in endpoints() and model:
        resolved = _of_provider(name, provider, model, to_call)
    else:
        known = [*endpoints(), "local", "hf", "file", "column", *OTHER_PROVIDERS]
        raise InputError(
            f"{name!r} is not a model name.{suggest(provider, known)} Write PROVIDER/NAME, with "
            f"one of {', '.join(known)}; or NAME@URL, as in qwen@http://127.0.0.1:8000/v1. "
            "Your own function is named as app.py:answer."
        )
    return with_settings(_for_images(resolved) if images else resolved)


def with_settings(resolved: Model) -> Model:
    """With the limit and the price that the user has set for it."""
    name = resolved.name
    limit = _listed("CONTLAB_LIMITS", r"([1-9]\d*)", "openai=8").get(resolved.group)
    price = _listed("CONTLAB_PRICES", r"(\d*\.?\d+)/(\d*\.?\d+)", "MODEL=0.15/0.60").get(name)
    return replace(
        resolved,
        limit=int(limit[0]) if limit else resolved.limit,
        price=per_million(float(price[0]), float(price[1])) if price else resolved.price,
    )


def _of_provider(name: str, provider: str, model: str, to_call: bool) -> Model:
    endpoint = endpoints()[provider]
    if to_call and _lacks_key(provider, endpoint):
        raise InputError(
            f"{name} needs a key. Set {endpoint.key_name} in the environment, or in a .env file "
            "in this folder."
        )
    price = listed_price(provider, model) if endpoint.hosted else None
    if provider == "ollama" and not model.endswith("cloud"):
        price = FREE
    return _over_http(name, model, endpoint, provider, price)


def _at_url(name: str, model: str, url: str, api_key_env: str | None) -> Model:
    if api_key_env and not settings.get(api_key_env):
        looks_like_name = re.fullmatch(r"[A-Z][A-Z0-9_]*", api_key_env)
        raise InputError(
            f"--api-key-env names {api_key_env}, which is not set."
            if looks_like_name
            else "--api-key-env takes the name of a variable that is set, not the key itself."
        )
    named = (e for e in endpoints().values() if not e.hosted and _base(e.url) == _base(url))
    endpoint = Endpoint(url, api_key_env or next((e.key_name for e in named), None), hosted=False)
    return _over_http(name, model, endpoint, urlsplit(_base(url)).netloc, None)


def _over_http(name: str, model: str, endpoint: Endpoint, group: str, price: Price | None) -> Model:
    from contlab.models.anthropic import AnthropicProvider
    from contlab.models.ollama import OllamaProvider
    from contlab.models.openai import OpenAIProvider

    wire = AnthropicProvider if group == "anthropic" else OpenAIProvider
    url, limit, ollama = _base(endpoint.url), endpoint.limit, _PRESETS["ollama"]
    if group == "ollama" or urlsplit(url).port == urlsplit(ollama.url).port:
        wire, limit = (wire, None) if model.endswith("cloud") else (OllamaProvider, ollama.limit)
    provider = wire(url, model, _key(endpoint.key_name))
    identity, weighs = f"{model}@{url}", None if wire is OpenAIProvider else False
    return Model(
        name, provider, identity, group, limit, endpoint.hosted, price, paced=True, weighs=weighs
    )


def _for_images(model: Model) -> Model:
    from contlab.models.images import ImageProvider
    from contlab.models.openai import OpenAIProvider

    if not isinstance(model.provider, OpenAIProvider):
        raise InputError(f"{model.name} has no OpenAI-style images API, so it cannot draw.")
    drawing = ImageProvider(*model.provider.address)
    return replace(model, provider=drawing, identity=f"{model.identity}/images", price=None)


def _local(name: str, engine: str, model: str, to_call: bool) -> Model:
    if not to_call:
        return replace(function_model(name, str), price=FREE)
    from contlab.models.local import open_local

    provider = hf.open_hf(model) if engine == "hf" else open_local(model)
    identity = f"{engine}:{provider.fingerprint}"
    return Model(
        name,
        provider,
        identity,
        engine,
        stable=True,
        price=FREE,
        timeout=_LOCAL_TIMEOUT,
        weighs=True,
    )


def _base(url: str) -> str:
    """The address up to `/chat/completions`, which people often paste with it."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url.strip():
        raise InputError("A server's address must look like http://127.0.0.1:8000/v1.")
    if "api-version" in parts.query:
        from contlab.models.refusals import AZURE_ADDRESS

        raise InputError(f"The address at {parts.hostname} holds an api-version. {AZURE_ADDRESS}")
    if parts.username or parts.password or parts.query:
        raise InputError(
            f"The address at {parts.hostname} holds a login or a query, which would be stored "
            "with the run. Leave it out, and pass a key with --api-key-env."
        )
    return (
        f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/chat/completions')}"
    )


def _key(name: str | None) -> str | None:
    key = settings.get(name or "") or settings.get(_OTHER_KEY_NAMES.get(name or "", ""))
    if key and not (key.isascii() and key.isprintable()):
        raise InputError(f"{name} holds a line break or another character that no key has.")
    return key


def _lacks_key(provider: str, endpoint: Endpoint) -> bool:
    """A server of the user's own, behind a provider's name, may need none."""
    return endpoint.hosted and endpoint == _PRESETS[provider] and not _key(endpoint.key_name)


def _listed(setting: str, value_pattern: str, example: str) -> dict[str, tuple[str, ...]]:
    """A setting of the form `NAME=VALUE,NAME=VALUE`, with each value's groups."""
    entries = {}
    for entry in filter(None, map(str.strip, (settings.get(setting) or "").split(","))):
        name, _, value = entry.rpartition("=")
        if not name or not (match := re.fullmatch(value_pattern, value.strip())):
            raise InputError(f"{setting} holds {entry!r}; write each entry like {example}.")
        entries[name.strip()] = match.groups()
    return entries
