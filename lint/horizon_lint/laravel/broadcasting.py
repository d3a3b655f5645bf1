"""Private channels and the patterns that authorize them, and the origins that Reverb admits."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from horizon_lint.laravel import providers
from horizon_lint.laravel.channel_patterns import can_match
from horizon_lint.laravel.config import Config
from horizon_lint.laravel.facts import Traced, name_of
from horizon_lint.laravel.hierarchy import BROADCASTS_EVENTS, SHOULD_BROADCAST, facade
from horizon_lint.laravel.routing.options import result_of
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.php.declarations import Class
from horizon_lint.php.frames import Call
from horizon_lint.php.library import Library
from horizon_lint.php.names import short_name
from horizon_lint.php.operators import as_array, concatenate
from horizon_lint.php.outline import GAP, without_comments
from horizon_lint.php.search import places_in
from horizon_lint.php.values import NULL, Array, Known, Object, Unknown, Value, force, text_of
from horizon_lint.sources.text import SourceFile, Span, encode

LITERAL_DOTS_SINCE = (11, 39, 1)
_PREFIXES = {
    "privatechannel": "private-",
    "encryptedprivatechannel": "private-encrypted-",
    "presencechannel": "presence-",
    "channel": "",
}
_GUARDED = re.compile(r"private-encrypted-|private-|presence-")
_CHANNEL_CLASSES = " ".join("illuminate\\broadcasting\\" + name for name in _PREFIXES)


class Channel(NamedTuple):
    """`parts` are the name's pieces less its prefix, with None for each that is decided at run time."""

    cls: str | None
    parts: tuple[str | None, ...]
    span: Span

    @property
    def name(self) -> str:
        return "".join("*" if part is None else part for part in self.parts)


class Origins(NamedTuple):
    """One Reverb application's `allowed_origins`."""

    span: Span
    entries: tuple[Traced[str], ...]
    is_bare_string: bool = False


def _has_own_endpoint(file: SourceFile) -> bool:
    signs = (b"authorizeChannel", b"socket_auth", b"presence_auth", b"Broadcast::extend", b"Broadcast::auth")
    return any(sign in file.data for sign in signs) or (b"broadcasting/auth" in file.data and b"Route::" in file.data)


class Broadcasting:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._project = config.project
        self._patterns: list[tuple[SourceFile, str | None]] = []
        self._channels: list[Channel] = []
        library = Library().including(SUPPORT)
        library.method(_CHANNEL_CLASSES, "__construct")(self._construct)
        library.method(facade("broadcast"), "channel")(self._register)
        library.method(facade("broadcast"), "private presence")(self._anonymous)
        self._runtime = Runtime(config, library)
        self._runtime.skims = True

    @cached_property
    def origins(self) -> list[Origins]:
        if (
            not self._project.composer.has("laravel/reverb")
            or text_of(self._config.get("reverb.apps.provider")) != "config"
        ):
            return []
        found = []
        for app in as_array(self._config.get("reverb.apps.apps")).values():
            listed = as_array(app).get("allowed_origins")
            if not listed.span and not self._project.composer.requires("laravel/reverb"):
                continue
            span = listed.span or self._project.anchor(word='"laravel/reverb"')
            if isinstance(listed, Array):
                entries = [
                    Known("*", item.span) if isinstance(item, Known) and item.value is True else item
                    for item in listed.values()
                ]
                doubts = [Traced[str](unknown="it is built at run time")] * (not listed.exact)
                found.append(Origins(span.first_line(), (*map(name_of, entries), *doubts)))
            elif text_of(listed) is not None:
                found.append(Origins(span, (name_of(listed),), is_bare_string=True))
        return found

    @cached_property
    def unauthorized(self) -> list[tuple[Channel, bool]]:
        """Each channel that no pattern can match, and whether a file that nothing loads has one that would."""
        return self._runtime.remember("channels", lambda: list(self._find_unauthorized()))

    def _find_unauthorized(self) -> Iterator[tuple[Channel, bool]]:
        runtime, index = self._runtime, self._project.index
        files = index.search.files_with(b"broadcast")
        if any(map(_has_own_endpoint, files)):
            return
        notifiables = (file for file in files if b"receivesBroadcastNotificationsOn" in file.data)
        models = index.descendants(BROADCASTS_EVENTS)
        classes = [
            *index.descendants(SHOULD_BROADCAST),
            *models,
            *(cls for file in notifiables for cls in index.load(file).classes),
        ]
        for cls in dict.fromkeys(classes):
            runtime.attempt(cls.file, partial(self._read_class, cls))
        runtime.visit(places_in(files, rb"broadcast\s*::\s*(?:private|presence)"))
        if not self._channels:
            return
        runtime.visit(places_in(files, rb"(?:::|->)%bchannel%b\(" % (GAP, GAP)))
        loaded = {file: self._is_loaded(file) for file, _ in self._patterns}
        # The values that one expression may take stand or fall together, as some may be impossible at run time.
        arms: dict[tuple[str | None, Span], list[Channel]] = {}
        for channel in dict.fromkeys(self._channels):
            arms.setdefault((channel.cls, channel.span), []).append(channel)
        for channels in arms.values():
            verdicts = [
                (
                    loaded[file],
                    pattern is None or can_match(pattern, channel.parts, runtime.laravel >= LITERAL_DOTS_SINCE),
                )
                for file, pattern in self._patterns
                for channel in channels
            ]
            if (True, True) not in verdicts:
                yield channels[0], (False, True) in verdicts

    def _is_loaded(self, file: SourceFile) -> bool:
        project, index = self._project, self._project.index
        bootstrap = project.own_file("bootstrap/app.php")
        if not file.path.startswith(project.root + "routes/") or bootstrap is None:
            return True
        booted = {cls.file.source for cls in providers.registered(self._runtime)}
        idle = set(providers.provider_files(project)) - booted
        naming = index.search.files_with(encode(posixpath.basename(file.path)).lower())
        if re.search(rb"glob\(|allFiles\(", b"".join(other.data for other in (bootstrap, *booted))):
            return True
        return any(
            encode(posixpath.basename(file.path)) in without_comments(other.data)
            for other in naming
            if other not in idle
        )

    def _read_class(self, cls: Class) -> None:
        runtime = self._runtime
        ancestors = runtime.index.ancestors(cls)
        is_model = any("broadcastsevents" in name for name in ancestors)
        if cls.abstract:
            return
        holder = runtime.new_object(cls, cls.span, opaque=True)
        if not is_model and SHOULD_BROADCAST not in ancestors:
            own = result_of(runtime, holder, "receivesBroadcastNotificationsOn")
            for name in runtime.split(own or NULL):
                self._record(cls.name, concatenate([Known("private-"), name], name.span) if own else NULL)
            return
        for result in runtime.split(result_of(runtime, holder, "broadcastOn") or NULL):
            for slot in result.slots.values() if isinstance(result, Array) else [result]:
                for channel in runtime.split(slot):
                    if isinstance(channel, Object) and "name" in channel.properties:
                        channel = force(channel.properties["name"])
                    elif is_model and (model := self._model_channel(channel, "broadcastChannel")):
                        channel = concatenate([Known("private-"), model], channel.span)
                    for name in runtime.split(channel):
                        self._record(cls.name, name)

    def _record(self, cls: str | None, name: Value) -> None:
        parts = name.parts if isinstance(name, Unknown) else (text_of(name),)
        if isinstance(name, Known) and name_of(name).from_env_file:
            return
        joined = "".join("\0" if part is None else part for part in parts)
        if joined == "private-channel-name":
            return  # the generator's placeholder, to which nobody subscribes
        if (
            (prefix := _GUARDED.match(joined))
            and name.span
            and joined[prefix.end() : prefix.end() + 1] not in ("\0", "")
        ):
            pieces = [piece for text in joined[prefix.end() :].split("\0") for piece in (text, None)][:-1]
            self._channels.append(Channel(cls, tuple(piece for piece in pieces if piece != ""), name.span.first_line()))

    def _model_channel(self, value: Value, method: str) -> Value | None:
        """What a model, or its class's name, stands for in a channel's name or pattern."""
        runtime = self._runtime
        name = value.name if isinstance(value, Object) else value.type if isinstance(value, Unknown) else None
        cls = runtime.index.find(name or (text_of(value) if method.endswith("Route") else None) or "")
        if cls is None or not cls.parent:
            return None
        key = Known("{id}") if method.endswith("Route") else Unknown("it is the model's key")
        own = result_of(runtime, runtime.new_object(cls, cls.span, opaque=True), method)
        return own or concatenate([Known(cls.name.replace("\\", ".") + "."), key], value.span)

    def _construct(self, call: Call) -> Value:
        channel = call.receiver
        assert isinstance(channel, Object)
        kind = next(short_name(name) for name in call.machine.ancestors(channel) if name in _CHANNEL_CLASSES.split())

        def named(value: Value) -> Value:
            model = self._model_channel(value, "broadcastChannel") if kind == "privatechannel" else None
            return call.machine.each(
                model or value, lambda name: concatenate([Known(_PREFIXES[kind]), name], call.span)
            )

        channel.properties["name"] = call.machine.each(call.argument(0, "name"), named)
        return channel

    def _register(self, call: Call) -> Value:
        for pattern in call.machine.split(call.argument(0, "channel")):
            is_class = "\\" in (text_of(pattern) or "") and re.fullmatch(r"[\w\\]+", text_of(pattern) or "")
            route = self._model_channel(pattern, "broadcastChannelRoute") or NULL if is_class else pattern
            self._patterns.append((call.frame.file.source, text_of(route)))
        return call.unknown()

    def _anonymous(self, call: Call) -> Value:
        for name in call.machine.split(call.argument(0, "channel")):
            self._record(
                call.frame.owner.name if call.frame.owner else None, concatenate([Known("private-"), name], call.span)
            )
        return call.unknown()
