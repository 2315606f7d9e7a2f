"""Pass a large record between compiled functions by its address.

numba passes a NamedTuple field by field. For the workspace that is some 500 machine words at every call, which costs
time both to run and to compile. numba's own StructRef needs the reference counts that inner functions do without.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _Reference(types.Type):
    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"Reference({record})")


@register_model(_Reference)
class _Address(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.record).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, field: str) -> Any:
        value = reference.record[reference.record.fields.index(field)]
        return _Reference(value) if isinstance(value, types.BaseNamedTuple) else value


@lower_getattr_generic(_Reference)
def _load_field(context: Any, builder: Any, reference: _Reference, address: Any, field: str) -> Any:
    index = reference.record.fields.index(field)
    place = cgutils.gep_inbounds(builder, address, 0, index)
    if isinstance(reference.record[index], types.BaseNamedTuple):
        return place
    return impl_ret_borrowed(context, builder, reference.record[index], builder.load(place))


@intrinsic
def _by_reference(typing_context: Any, record: Any) -> Any:
    def place_on_stack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return _Reference(record)(record), place_on_stack


# In compiled code, a stand-in for one of the calling function's arguments, valid until that function returns.
by_reference: Any = _by_reference
