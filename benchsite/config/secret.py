import secrets
from pathlib import Path

from filelock import FileLock


def secret_key(data_dir: Path) -> str:
    """The site's own key, made on first use. Several processes may be starting at once."""
    path = data_dir / "secret-key"
    if not path.exists():
        with FileLock(data_dir / "secret-key.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text().strip()
