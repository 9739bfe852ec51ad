"""Answers a tool from the user's own respx router, whichever client asked."""

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.http.transit import Reply
from chaosbench.engine.mocks import in_mock
from chaosbench.scenario.code import resolve
from chaosbench.scenario.tools import Tool


async def ask_router(tool: Tool, request: Request, blocking: bool) -> Reply:
    import httpx
    from respx.models import AllMockedAssertionError, PassThrough

    router = resolve(tool.mock)
    asked = httpx.Request(request.method, request.url, headers=list(request.headers.items()), content=request.body)
    token = in_mock.set(True)
    try:
        resolved = router.resolve(asked) if blocking else await router.aresolve(asked)
    except AllMockedAssertionError, PassThrough:
        resolved = None
    except httpx.TimeoutException as error:
        raise TimeoutError(str(error)) from None
    except httpx.TransportError as error:
        raise ConnectionError(str(error)) from None
    finally:
        in_mock.reset(token)
        # respx keeps every call for ever. A route's own count stays: side effects use it to vary their answers.
        router.calls.clear()
        for route in router.routes:
            if len(route.calls) > 1000:
                del route.calls[:-100]
    if resolved is None or resolved.route is None:
        raise RuntimeError(f"no route of its router answers {request.method} {request.url.partition('?')[0]}")
    response = resolved.response
    reply = Reply(response.status_code, response.headers.multi_items(), response.read())
    reply.drop_framing()
    reply.headers.append(("content-length", str(len(reply.body))))
    return reply
