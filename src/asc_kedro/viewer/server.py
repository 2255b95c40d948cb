"""The viewer's web server. It listens on loopback, and answers only requests that carry its token.

No address names a file: slides are asked for by id, and looked up in the folder's list.
"""

import secrets
import socket
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import simplejpeg
import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from jinja2 import Template

from asc_kedro.report.listing import Listed
from asc_kedro.report.pictures import HEAT
from asc_kedro.runtime.arrays import Pixels
from asc_kedro.runtime.errors import UserError
from asc_kedro.slides.formats import SlideError
from asc_kedro.slides.levels import CorruptRegionError
from asc_kedro.slides.pyramid import PIECE
from asc_kedro.viewer.results import Results, UnknownSlideError
from asc_kedro.viewer.review import MAX_NOTE, Change, read_review, save_change

HOST = "127.0.0.1"
STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
TOP_TILES, TOP_SIDE = 12, 256
POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{}'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)
PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
"""Patients' slides stay out of the browser's cache on disk, and the token out of other requests."""

Count = Annotated[int, Query(ge=0, le=2**20)]


def make_app(results: Results, token: str) -> FastAPI:
    async def require_token(request: Request) -> None:
        if not secrets.compare_digest(
            request.query_params.get("token", "").encode(), token.encode()
        ):
            raise HTTPException(403, "Open the whole address that `asc-kedro view` printed.")

    app = FastAPI(dependencies=[Depends(require_token)], openapi_url=None)
    Slide = Annotated[Listed, Depends(results.slide)]  # noqa: N806

    @app.get("/")
    def page() -> Response:
        nonce = secrets.token_urlsafe()
        template = Template(STATIC["index.html"].read_text(encoding="utf-8"), autoescape=True)
        # A script's imports could not carry the token, but for this map.
        imports = {f"./static/{name}": f"./static/{name}?token={token}" for name in STATIC}
        html = template.render(token=token, nonce=nonce, imports=imports, max_note=MAX_NOTE)
        return HTMLResponse(
            html, headers=PRIVATE | {"Content-Security-Policy": POLICY.format(nonce)}
        )

    @app.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in STATIC:
            raise HTTPException(404)
        return FileResponse(STATIC[name])

    @app.get("/slides")
    def slides() -> Response:
        content = results.listing().model_dump(exclude={"slides": {"__all__": {"source", "grid"}}})
        return JSONResponse(content | {"heat": HEAT.tolist()}, headers=PRIVATE)

    @app.get("/slide")
    def description(slide: Slide) -> Response:
        return JSONResponse(_describe(results, slide), headers=PRIVATE)

    @app.get("/heat")
    def heat(slide: Slide) -> Response:
        """Each tile's x, y and scores, as 32-bit floats."""
        layers = results.layers(slide)
        rows = np.hstack([layers.coords, layers.scores]).astype("<f4")
        return Response(rows.tobytes(), headers=PRIVATE, media_type="application/octet-stream")

    @app.get("/thumbnail")
    def thumbnail(slide: Slide) -> Response:
        return Response(results.layers(slide).jpeg.tobytes(), 200, PRIVATE, "image/jpeg")

    @app.get("/piece")
    def piece(slide: Slide, step: Count, column: Count, row: Count) -> Response:
        pyramid = results.pyramid(slide)
        if step not in pyramid.steps:
            raise HTTPException(404)
        return _jpeg(pyramid.piece(step, column, row))

    @app.get("/tile")
    def tile(slide: Slide, index: Count) -> Response:
        layers = results.layers(slide)
        if index >= len(layers.coords):
            raise HTTPException(404)
        (x, y), span = layers.coords[index].tolist(), layers.span.item()
        return _jpeg(results.pyramid(slide).square(x, y, span, min(span, TOP_SIDE)))

    @app.get("/review")
    def review() -> Response:
        return JSONResponse(read_review(results.folder), headers=PRIVATE)

    @app.post("/review")
    def save(change: Change) -> Response:
        return JSONResponse(save_change(results.folder, change, results.slide(change.slide_id)))

    for kind in (HTTPException, UserError, CorruptRegionError, OSError):
        app.add_exception_handler(kind, _refusal)
    return app


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise UserError(f"Port {port} cannot be used: {error}. Choose another --port.") from None


def server_of(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2))


def _describe(results: Results, slide: Listed) -> dict[str, Any]:
    """If the slide's file cannot be read, its thumbnail and heatmap are still shown."""
    layers, steps, problem = results.layers(slide), [], ""
    if slide.source:
        try:
            steps = results.pyramid(slide).steps
        except SlideError as error:
            problem = f"{error} This is its thumbnail."
    return {
        "layers": slide.layers,
        "frame": layers.frame.tolist(),
        "span": layers.span.item(),
        "mpp": slide.grid and slide.grid.mpp,
        "thumbnail": bool(len(layers.jpeg)),
        "piece": PIECE,
        "steps": steps,
        "problem": problem,
        "rings": [ring.round().astype(int).ravel().tolist() for ring in layers.rings()],
        "top": [layers.top(output, TOP_TILES).tolist() for output in range(layers.scores.shape[1])],
    }


def _jpeg(pixels: Pixels) -> Response:
    return Response(simplejpeg.encode_jpeg(pixels, 92), 200, PRIVATE, "image/jpeg")


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return PlainTextResponse(error.detail, error.status_code)
    return PlainTextResponse(str(error), 404 if isinstance(error, UnknownSlideError) else 409)
