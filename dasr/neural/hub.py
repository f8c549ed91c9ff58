"""Hugging Face models, by name or folder. None of a model's own code is ever run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dasr.core.errors import UserError

# A configuration could name code for either.
NO_CODE = {"trust_remote_code": False, "attn_implementation": None}


def library() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def loading(name: Path | str, option: str) -> Iterator[Any]:
    """Yields the library, and explains its failure to load what `option` names."""
    try:
        yield library()
    except OSError as error:
        if Path(name).is_dir():
            raise UserError(f"{option}: {name} does not hold a whole model. {error}") from error
        raise UserError(
            f'{option}: "{name}" is not a folder, and could not be downloaded. {str(error).splitlines()[0]}\n'
            f"To use a local folder, run `hf download {name} --local-dir DIR` where there is a network, copy DIR here, "
            f"and add --set {option}=DIR."
        ) from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise UserError(f'{option}: "{name}" is not a model of the right kind. {str(error).splitlines()[0]}') from error
