"""Load a checkpoint with transformers. No code that comes with a model is ever run."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from contlab.errors import InputError
from contlab.models.hf.checkpoints import Checkpoint

_OWN_FILES = {"local_files_only": True, "trust_remote_code": False}
_TWO_WAY = ("bert-generation", "cpmant", "xlnet")
_LONGEST_REASON = 400  # characters: some of the library's messages list every architecture


def device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def read_config(checkpoint: Checkpoint) -> Any:
    with _refusing(checkpoint):
        config = transformers.AutoConfig.from_pretrained(checkpoint.model, **_OWN_FILES)
        # These can name a kernel on the hub, which is code.
        config._attn_implementation = config._experts_implementation = None
        kind = type(config)
        # BERT has a causal class too, in which each token would see the one that it predicts.
        masks = kind in transformers.MODEL_FOR_MASKED_LM_MAPPING or config.model_type in _TWO_WAY
        is_encoder = masks and not getattr(config, "is_decoder", getattr(config, "causal", False))
        is_causal = kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if not is_causal or is_encoder or config.is_encoder_decoder:
            raise ValueError(f"this {config.model_type} is not a causal language model")
        return config


def read_tokenizer(checkpoint: Checkpoint, config: Any) -> Any:
    with _refusing(checkpoint):
        return transformers.AutoTokenizer.from_pretrained(
            checkpoint.tokenizer, config=config, **_OWN_FILES
        )


def read_end_tokens(checkpoint: Checkpoint, config: Any, tokenizer: Any) -> frozenset[int]:
    """A fine-tune often names its end of turn in only one of these places."""
    stated = [tokenizer.eos_token_id, getattr(config.get_text_config(), "eos_token_id", None)]
    for folder in filter(None, (checkpoint.model, checkpoint.adapter)):
        if (folder / "generation_config.json").is_file():
            with _refusing(checkpoint):
                stated.append(transformers.GenerationConfig.from_pretrained(folder).eos_token_id)
    lists = (each if isinstance(each, list) else [each] for each in stated if each is not None)
    return frozenset().union(*lists)


def load_model(checkpoint: Checkpoint, tokenizer: Any) -> Any:
    """In float32 on the CPU, where half precision is slow and rough; on a GPU, as it was saved."""
    config, place = read_config(checkpoint), device()
    with _refusing(checkpoint):
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            checkpoint.model,
            config=config,
            dtype=torch.float32 if place == "cpu" else "auto",
            device_map={"cpu": None, "cuda": "auto"}.get(place, place),
            output_loading_info=True,
            **_OWN_FILES,
        )
        _check_filled(report["missing_keys"])
        # The request alone says how to sample.
        model.generation_config = transformers.GenerationConfig()
        if checkpoint.adapter:
            _add_adapter(model, checkpoint, tokenizer)
        return model.eval()


def _add_adapter(model: Any, checkpoint: Checkpoint, tokenizer: Any) -> None:
    """Its layers go into `model`, unmerged: a merge would round them away in half precision."""
    import peft

    config = peft.PeftConfig.from_pretrained(str(checkpoint.adapter))
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise ValueError("its adapter works on the prompt, and only those on weights run, as LoRA")
    if config.task_type not in (None, "CAUSAL_LM"):
        raise ValueError(f"its adapter was trained for {config.task_type}, not to write text")
    has_own_tokens = checkpoint.tokenizer != checkpoint.model
    if has_own_tokens and len(tokenizer) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    config.inference_mode = True
    report = peft.PeftModel(model, config).load_adapter(str(checkpoint.adapter), "default")
    _check_filled(report.missing_keys)
    if report.unexpected_keys:
        raise ValueError(f"its base model has no place for {min(report.unexpected_keys)}")


def _check_filled(missing: Any) -> None:
    """The libraries only warn, and a layer with random weights would be scored as the model."""
    if missing:
        raise ValueError(f"its weights lack {min(missing)}")


@contextmanager
def _refusing(checkpoint: Checkpoint) -> Iterator[None]:
    """With the libraries' own bars and warnings off, as they would break ours."""
    logging = transformers.utils.logging
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # a damaged file can raise anything
        reason = " ".join(str(error).split())[:_LONGEST_REASON].rstrip(".") or type(error).__name__
        if "trust_remote_code" in str(error):
            reason = "it needs code of its own, which is never run. Serve it, and name it NAME@URL"
        raise InputError(f"hf/{checkpoint.name} cannot be loaded: {reason}.") from error
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
