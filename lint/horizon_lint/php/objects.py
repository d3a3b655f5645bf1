"""Properties, class constants and enum cases."""

from functools import partial
from typing import TYPE_CHECKING

from tree_sitter import Node

from horizon_lint.php.declarations import NAMES, Class, Property
from horizon_lint.php.frames import Call, Frame
from horizon_lint.php.names import short_name
from horizon_lint.php.parsing import field, parts
from horizon_lint.php.values import (
    ABSENT,
    CIRCULAR,
    NULL,
    Array,
    Case,
    Known,
    Object,
    Slot,
    Unknown,
    Value,
    from_env_file,
    is_null,
    sources_of,
    text_of,
    unknown_from,
)
from horizon_lint.sources.text import Span

if TYPE_CHECKING:
    from horizon_lint.php.machine import Machine


def class_name(frame: Frame, node: Node) -> Value:
    """The class that stands before `::` or after `new`."""
    span = frame.file.span(node)
    if node.type not in NAMES and node.type != "relative_scope":
        return frame.machine.each(frame.evaluate(node), lambda value: _class_of(frame.machine, value, span))
    written = frame.file.text(node)
    word = written.lower()
    if word not in ("self", "static", "parent"):
        return Known(frame.namespace.class_name(written), span)
    cls = frame.static if word == "static" else frame.owner
    if cls and cls.kind == "trait" and frame.static:
        users = (c for c in frame.machine.index.lineage(frame.static) if c.kind != "trait")
        cls = next((c for c in reversed(list(users)) if cls.key in frame.machine.index.ancestors(c)), cls)
    name = cls and (cls.parent if word == "parent" else cls.name)
    return Known(name, span) if name else Unknown(f"{word} has no class here", span)


def _class_of(machine: Machine, value: Value, span: Span) -> Value:
    if isinstance(value, Object):
        return Known(value.name, span)
    name = (text_of(value) or "").lstrip("\\")
    # Class names are shown to users, so an env file's value counts as one only if it is the name of a class.
    if name and (not from_env_file(sources_of([value])) or machine.index.find(name)):
        return Known(name, span)
    return unknown_from([value], "the class is chosen at run time", span)


def member_name(frame: Frame, node: Node) -> str | Unknown:
    if node.type == "name":
        return frame.file.text(node)
    value = frame.evaluate(node)
    return text_of(value) or unknown_from([value], "the member is chosen at run time", frame.file.span(node))


def evaluate_in(machine: Machine, cls: Class, node: Node) -> Value:
    """A constant expression of a class. These depend on nothing that varies, so each is evaluated once."""
    key = cls, node.start_byte
    if key not in machine.constants:
        machine.constants[key] = CIRCULAR
        frame = Frame(machine, cls.file, cls.namespace, cls)
        frame.born = ()
        value = None if node.has_error else machine.attempt(cls.file, partial(frame.evaluate, node), node.start_byte)
        machine.constants[key] = value or machine.syntax_error(cls.file, node)
    return machine.constants[key]


def class_constant_expression(frame: Frame, node: Node) -> Value:
    scope, *_, member = parts(node)
    name, span = frame.file.text(member), frame.file.span(node)
    is_late = frame.file.text(scope).lower() in ("static", "$this")

    def read(holder: Value) -> Value:
        owner = text_of(holder)
        if owner is None:
            return holder
        if is_late and frame.static and frame.static.abstract:
            return Unknown(f"static::{name} depends on the subclass", span, needs="subclass")
        return Known(owner, span) if name.lower() == "class" else class_constant(frame.machine, owner, name, span)

    return frame.machine.each(class_name(frame, scope), read)


def class_constant(machine: Machine, owner: str, name: str, span: Span) -> Value:
    if cls := machine.index.find(owner):
        if name in cls.cases:
            return enum_case(machine, cls, name)
        for ancestor in machine.index.ancestors(cls) if name not in cls.constants else (cls.key,):
            holder = machine.index.find(ancestor)
            if holder and name in holder.constants:
                return evaluate_in(machine, holder, holder.constants[name])
        if cls.error:
            return machine.syntax_error(cls.file, cls.error)
    return Unknown(f"{short_name(owner)}::{name} is not in the repository", span)


def enum_case(machine: Machine, cls: Class, name: str) -> Value:
    node = cls.cases[name]
    key = cls, node.start_byte
    if key not in machine.constants:
        case = machine.constants[key] = Case(cls, cls.file.span(node))
        case.properties["name"] = Known(name, case.span)
        if backing := node.child_by_field_name("value"):
            case.properties["value"] = evaluate_in(machine, cls, backing)
    return machine.constants[key]


def property_expression(frame: Frame, node: Node) -> Value:
    machine, span = frame.machine, frame.file.span(node)
    name = member_name(frame, field(node, "name"))

    def read(holder: Value) -> Value:
        if isinstance(name, Unknown):
            return name
        if isinstance(holder, Object):
            value = machine.narrow(read_property(machine, holder, name, span))
            if value is ABSENT and (not holder.cls or machine.index.outside_parent(holder.cls)):
                if getter := machine.library.find(machine.ancestors(holder), "$" + name.lower()):
                    call = Call(frame, span, "$" + name.lower(), [])
                    call.receiver = holder
                    return getter(call)
                return Unknown(f"${name} is set by code outside the repository", span)
            return value
        if isinstance(holder, Unknown):
            return holder.derived()
        return NULL if is_null(holder) else frame.unknown(node)

    return machine.each(frame.evaluate(field(node, "object")), read)


def declared_default(machine: Machine, declared: Property | None) -> Value:
    return evaluate_in(machine, declared.owner, declared.default) if declared and declared.default else ABSENT


def read_property(machine: Machine, holder: Object, name: str, span: Span | None = None) -> Slot:
    if holder.doubt:
        return holder.doubt
    if name in holder.properties:
        return holder.properties[name]
    if holder.cls is None:
        return ABSENT
    declared = machine.index.property(holder.cls, name)
    if holder.opaque:
        holder.properties[name] = value = _opaque_property(machine, holder.cls, declared, name, span)
        return value
    return declared_default(machine, declared)


def write_property(machine: Machine, holder: Object, name: str, slot: Slot) -> None:
    if machine.path is not holder.born or machine.exits:
        slot = machine.written(slot, read_property(machine, holder, name), holder.born, holder.serial)
    holder.properties[name] = slot


def _opaque_property(machine: Machine, cls: Class, declared: Property | None, name: str, span: Span | None) -> Value:
    """A property of an object made out of sight is known only where nothing but its class's own start-up sets it."""
    type_name = declared and declared.owner.file.type_name(declared.declaration, declared.owner.namespace, cls)
    unknown = Unknown(f"$this->{name} is set at run time", span, type=type_name, needs="instance")
    if cls.abstract:
        unknown.needs = "subclass"
        return unknown
    if declared is None or declared.node.type == "property_promotion_parameter":
        return unknown
    lineage = machine.index.lineage(cls)
    writers = {holder.file.function_at(offset) for holder in lineage for offset in holder.writes.get(name, ())}
    if any(not writer or writer.name.lower() != "__construct" for writer in writers):
        return unknown
    machine.give_up_skimming(bool(writers))
    value = declared_default(machine, declared)
    if writers:
        value = machine.narrow(read_property(machine, machine.construct_unseen(cls), name))
    if isinstance(value, Unknown):
        return unknown if not value.taint else value
    return value if _is_settled(value, declared) else unknown


def _is_settled(value: Value, declared: Property) -> bool:
    """Empty values wait to be filled in, and public flags and numbers are often set from outside."""
    if isinstance(value, Array):
        return bool(value.slots)
    if isinstance(value, Known):
        return bool(value.value) and (isinstance(value.value, str) or not declared.public)
    return True


def static_property(frame: Frame, node: Node) -> Value:
    machine, span = frame.machine, frame.file.span(node)
    name = frame.file.text(field(node, "name"))[1:]
    owner = text_of(class_name(frame, field(node, "scope")))
    cls = machine.index.find(owner) if owner else None
    declared = cls and machine.index.property(cls, name)
    unknown = Unknown(
        f"the static ${name} is set at run time", span, needs="subclass" if cls and cls.abstract else None
    )
    if not cls or not declared or cls.abstract:
        return unknown
    value = declared_default(machine, declared)
    is_written = any(name in holder.writes for holder in machine.index.lineage(cls))
    return value if _is_settled(value, declared) and not is_written else unknown


def clone(machine: Machine, value: Value) -> Value:
    if not isinstance(value, Object) or isinstance(value, Case):
        return value
    copy = value.copy()
    copy.born, copy.serial = machine.path, machine.serial()
    return copy


def clone_expression(frame: Frame, node: Node) -> Value:
    return frame.machine.each(frame.evaluate(parts(node)[0]), lambda value: clone(frame.machine, value))
