import socket
import threading

import pytest

from uttt_zero.export.server import open_server

FAR_OFF = "If-Modified-Since: Mon, 01 Jan 99999999999999999999 00:00:00 GMT"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "site"
    (folder / "folder").mkdir(parents=True)
    (folder / "index.html").write_text("the page")
    (folder.parent / "beside").write_text("not served")
    with open_server(folder, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def code_for(server, line, *headers):
    with socket.create_connection(server.server_address, timeout=10) as connection:
        connection.sendall("\r\n".join([f"{line} HTTP/1.1", *headers, "", ""]).encode("latin-1"))
        return int(connection.makefile("rb").readline().split()[1])


@pytest.mark.parametrize(
    ("line", "headers", "code"),
    [
        ("GET /%00", (), 400),
        ("HEAD /index.html\0", (), 400),
        ("GET /%ed%a0%80", (), 400),
        ("GET /", (FAR_OFF,), 200),
        ("GET /%ff\xff", (), 404),
        ("GET /", ("Host: localhost:9000",), 200),
        ("GET /", ("Host: example.com",), 403),
        ("GET /", ("Host: 127.0.0.1.example.com",), 403),
        ("GET /folder/", (), 404),
        ("GET /../beside", (), 404),
        ("GET /index.html/x", (), 404),
        pytest.param("GET /" + "a" * 5000, (), 404, id="long name"),
        pytest.param("GET /" + "a" * 65_536, (), 414, id="long line"),
        pytest.param("GET /", ["A: b"] * 101, 431, id="many headers"),
        ("POST /", ("Content-Length: 999999999999",), 501),
        ("GET / and more", (), 400),
    ],
)
def test_a_bad_request_gets_its_code_and_no_traceback(server, capfd, line, headers, code):
    assert code_for(server, line, *headers) == code
    assert code_for(server, "GET /") == 200
    assert capfd.readouterr().err == ""
