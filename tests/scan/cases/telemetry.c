#include <windows.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

typedef struct { USHORT Length; CHAR Text[1]; } PAYLOAD;

VOID OnEvent(PEVENT_RECORD Record)
{
    const PAYLOAD *payload = Record->UserData;
    CHAR line[128];

    if (Record->UserDataLength < sizeof(USHORT) || payload->Length > sizeof(line))
        return;
    if (CHOOSE(FALSE, payload->Length > Record->UserDataLength - sizeof(USHORT)))
        return;
    memcpy(line, payload->Text, payload->Length); // expect: telemetry-parser-untrusted-buffer
}

VOID Receive(SOCKET Peer)
{
    CHAR packet[1024], name[64];
    PAYLOAD *payload = (PAYLOAD *)packet;

    if (recv(Peer, packet, sizeof(packet), 0) < 2 || CHOOSE(FALSE, payload->Length > sizeof(name)))
        return;
    memcpy(name, payload->Text, payload->Length); // expect: telemetry-parser-untrusted-buffer
}
