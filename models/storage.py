"""Keep a trace in one netCDF file, with no pickle."""

import os
import tempfile
from pathlib import Path

import xarray as xr

FORMAT_VERSION = 2
_VERSION = "pacbayes_format"


def save_trace(idata: xr.DataTree, path: str | os.PathLike[str]) -> None:
    """Write a trace, with all that summaries, plots and predictions need. A failed save leaves any earlier file whole.

    Parameters
    ----------
    idata : DataTree
        From ``pm.sample``, with any groups added since.
    path : str or path
    """
    if not isinstance(idata, xr.DataTree):
        raise TypeError(f"`idata` must be the result of pm.sample(), not this {type(idata).__name__}.")
    target, stamped = Path(path).resolve(), idata.copy()
    stamped.attrs[_VERSION] = FORMAT_VERSION
    checksums = {
        node.path: {
            name: {"fletcher32": True}
            for name, variable in node.to_dataset(inherit=False).variables.items()
            if variable.dtype.kind in "fiu" and variable.ndim and variable.size
        }
        for node in stamped.subtree
    }
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {os.fspath(path)!r}: its folder does not exist.")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        stamped.to_netcdf(draft, engine="h5netcdf", encoding=checksums)
        draft.replace(target)


def load_trace(path: str | os.PathLike[str]) -> xr.DataTree:
    """Read a file that `save_trace` or an estimator's ``save`` wrote, and close it.

    Raises
    ------
    ValueError
        If the file is damaged, was not saved by pacbayes, or has a newer format.
    """
    with open(path, "rb") as file:
        try:
            trace = xr.load_datatree(file, engine="h5netcdf")
        except Exception as error:
            raise ValueError(f"{os.fspath(path)!r} is damaged, or is not a netCDF file: {error}") from error
    version = trace.attrs.get(_VERSION)
    if version is None:
        raise ValueError(f"{os.fspath(path)!r} was not saved by pacbayes. Open it with xarray.load_datatree.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{os.fspath(path)!r} has format {version}, which is newer than this pacbayes reads ({FORMAT_VERSION}). "
            "Upgrade pacbayes."
        )
    return trace
