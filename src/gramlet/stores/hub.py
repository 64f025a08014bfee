"""Models on the Hugging Face hub, through huggingface_hub, which keeps a cache of its own."""

import errno
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gramlet.errors import InputError, import_extra
from gramlet.paths import FilePath, without_keys

# What else starts with hf://, such as a data set, is left to fsspec.
_MODEL = r"hf://(?!datasets/|spaces/|buckets/)([^/@]+/[^/@]+)(?:@(?!refs/)([^/]+))?(?:/(.*))?"


@dataclass
class HubModel:
    """What `hf://owner/name@revision/file` names. The last two parts may be left out."""

    name: str
    revision: str | None
    file: str | None
    _commit: str | None = None
    _failure: str | None = None  # Why the hub cannot be reached: "" if it can, None until tried.

    @classmethod
    def at(cls, url: FilePath) -> Self | None:
        if re.fullmatch(r"hf://[^/]*/?", os.fspath(url)):
            raise InputError(f"{url}: a model on the hub is named hf://owner/name")
        match = re.fullmatch(_MODEL, os.fspath(url))
        return cls(match[1], match[2], match[3] or None) if match else None

    def fetch(self, file: str) -> Path | None:
        """Return this machine's copy of a file, or None if the model has none of that name."""
        hub, errors = (import_extra(f"huggingface_hub{part}", "hub") for part in ("", ".errors"))
        url, revision = f"hf://{self.name}", self._commit or self.revision
        try:
            if self._failure is None:
                self._failure = _failure_to_reach(
                    hub.hf_hub_url(self.name, file, revision=revision)
                )
            cached = hub.try_to_load_from_cache(self.name, file, revision=revision)
            if cached is hub._CACHED_NO_EXIST and (self._commit or self._failure):
                return None
            options = {"revision": revision, "local_files_only": bool(self._failure)}
            local = Path(hub.hf_hub_download(self.name, file, **options))
        except errors.LocalEntryNotFoundError as error:
            if getattr(getattr(error.__cause__, "response", None), "status_code", None) == 403:
                advice = "check the name, and that HF_TOKEN and any proxy allow it"
                raise InputError(f"{url}: the hub refuses access; {advice}") from None
            cause = self._failure or _in_brief(error.__cause__ or error)
            reason = f"the hub cannot be reached ({cause}), and this machine has no copy"
            raise ConnectionError(errno.EIO, reason, url) from None
        except errors.EntryNotFoundError:
            return None
        except errors.GatedRepoError:
            advice = "ask for it on the model's page, and set HF_TOKEN"
            raise InputError(f"{url}: its owner must allow access; {advice}") from None
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            advice = "check the name, or set HF_TOKEN if it is private"
            raise InputError(f"{url}: the hub has no such model; {advice}") from None
        except errors.RevisionNotFoundError:
            raise InputError(f"{url} has no revision {self.revision}") from None
        except Exception as error:  # Those of its HTTP client have no other base in common.
            reason = f"fetching {file} failed ({_in_brief(error)})"
            raise ConnectionError(errno.EIO, reason, url) from None
        # The cache has a folder for each commit. All further files must come from the same one.
        self._commit = local.parents[file.count("/")].name
        return local


def _failure_to_reach(url: str) -> str:
    """Ask the hub once. A download would try for half a minute, and log every try."""
    import huggingface_hub.errors

    try:
        huggingface_hub.get_hf_file_metadata(url)
    except huggingface_hub.errors.HfHubHTTPError:
        pass  # It answered, and the download will say what is wrong.
    except Exception as error:
        return _in_brief(error)
    return ""


def _in_brief(error: BaseException) -> str:
    return without_keys(" ".join(str(error).split()[:30])) or type(error).__name__
