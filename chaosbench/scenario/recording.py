"""The recording that answers a tool."""

RecordingSpec = type[None] | None
