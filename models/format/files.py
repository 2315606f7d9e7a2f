"""Keep a trace in one netCDF file, with no pickle."""

import hashlib
import io
import os
import shutil
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import xarray as xr

from . import VERSION
from .packing import pack, unpack

FORMAT, _LIBRARY = "pacbayes_format", "pacbayes_version"
# A file ends with this mark and the SHA-256 of all before it. netCDF readers stop short of them.
_MARK = b"\npacbayes sha256\n"
_TRAILER = len(_MARK) + hashlib.sha256().digest_size


def save_trace(idata: xr.DataTree, path: str | os.PathLike[str]) -> None:
    """Write a trace, with all that summaries, plots and predictions need.

    A failed save raises OSError and leaves any earlier file whole. A file that is replaced keeps its permissions.

    Parameters
    ----------
    idata : DataTree
        From ``pm.sample``, with any groups added since.
    path : str or path
    """
    if not isinstance(idata, xr.DataTree):
        raise TypeError(f"`idata` must be the result of pm.sample(), not this {type(idata).__name__}.")
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {os.fspath(path)!r}: its folder does not exist.")
    packed = pack(idata)
    packed.attrs |= {FORMAT: VERSION, _LIBRARY: version("pacbayes")}
    encoding = {
        node.path: {
            name: {"zlib": True, "complevel": 1, "shuffle": True} if data.dtype.kind == "i" and data.size > 500 else {}
            for name, data in node.to_dataset(inherit=False).data_vars.items()
            if data.dtype.kind in "fi"
        }
        for node in packed.subtree
    }
    # HDF5 crashes the process when a write fails, so it writes to memory and Python writes the file.
    content = packed.to_netcdf(engine="h5netcdf", encoding=encoding)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        with open(draft, "wb") as file:
            file.writelines([content, _MARK, hashlib.sha256(content).digest()])
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            with suppress(PermissionError, AttributeError):
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            shutil.copymode(target, draft)
        draft.replace(target)


def load_trace(path: str | os.PathLike[str]) -> xr.DataTree:
    """Read a file that `save_trace` or an estimator's ``save`` wrote, and close it.

    Raises
    ------
    ValueError
        If the file is damaged, was not saved by pacbayes, or has a newer format.
    """
    content, name = Path(path).read_bytes(), repr(os.fspath(path))
    is_signed = content[-_TRAILER:].startswith(_MARK)
    if is_signed and not content.endswith(hashlib.sha256(memoryview(content)[:-_TRAILER]).digest()):
        raise ValueError(f"{name} is damaged: its checksum does not match.")
    try:
        trace = xr.load_datatree(io.BytesIO(content), engine="h5netcdf")
    except Exception as error:
        raise ValueError(f"{name} is damaged, or is not a netCDF file: {error}") from error
    found = trace.attrs.get(FORMAT)
    if found is None:
        raise ValueError(f"{name} was not saved by pacbayes. Open it with xarray.load_datatree.")
    if found > VERSION:
        raise ValueError(
            f"{name} has format {found}, which is newer than this pacbayes reads ({VERSION}). Upgrade pacbayes."
        )
    # Formats 1 and 2 have a checksum for each array instead. A trace that xarray wrote again is whole, and not packed.
    if "packed" in trace and not is_signed:
        raise ValueError(f"{name} is damaged: it has lost its checksum.")
    return unpack(trace)
