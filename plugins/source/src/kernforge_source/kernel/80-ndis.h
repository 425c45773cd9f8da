/* NDIS 6: OID requests, net buffers, configuration and callback roles. */
#define NDIS_SUPPORT_NDIS6 1
#define NDIS_SUPPORT_NDIS61 1
#define NDIS_SUPPORT_NDIS620 1
#define NDIS_SUPPORT_NDIS630 1
typedef void *NDIS_HANDLE, **PNDIS_HANDLE;
typedef int NDIS_STATUS, *PNDIS_STATUS;
typedef ULONG NDIS_OID, *PNDIS_OID, NDIS_PORT_NUMBER, *PNDIS_PORT_NUMBER, NET_IFINDEX, *PNET_IFINDEX;
typedef UNICODE_STRING NDIS_STRING, *PNDIS_STRING;
typedef LARGE_INTEGER NDIS_PHYSICAL_ADDRESS, *PNDIS_PHYSICAL_ADDRESS;
typedef struct _NDIS_RW_LOCK_EX *PNDIS_RW_LOCK_EX;
#define NDIS_OBJECT_TYPE_DEFAULT 0x80
#define NDIS_OBJECT_TYPE_OID_REQUEST 0x96
#define NDIS_OID_REQUEST_REVISION_1 1
#define NDIS_DEFAULT_PORT_NUMBER 0
#define NDIS_SEND_FLAGS_DISPATCH_LEVEL 0x1
#define NDIS_SEND_COMPLETE_FLAGS_DISPATCH_LEVEL 0x1
#define NDIS_RECEIVE_FLAGS_DISPATCH_LEVEL 0x1
#define NDIS_RETURN_FLAGS_DISPATCH_LEVEL 0x1
#define NDIS_RECEIVE_FLAGS_RESOURCES 0x2
#define NDIS_RWL_AT_DISPATCH_LEVEL 0x1
#define NDIS_PACKET_TYPE_DIRECTED 0x1
#define NDIS_PACKET_TYPE_MULTICAST 0x2
#define NDIS_PACKET_TYPE_ALL_MULTICAST 0x4
#define NDIS_PACKET_TYPE_BROADCAST 0x8
#define NDIS_PACKET_TYPE_PROMISCUOUS 0x20
#define NDIS_PACKET_TYPE_ALL_LOCAL 0x80
#define ETH_LENGTH_OF_ADDRESS 6
#define NDIS_MAX_PHYS_ADDRESS_LENGTH 32
typedef enum _NDIS_REQUEST_TYPE {
    NdisRequestQueryInformation, NdisRequestSetInformation, NdisRequestQueryStatistics, NdisRequestOpen,
    NdisRequestClose, NdisRequestSend, NdisRequestTransferData, NdisRequestReset, NdisRequestGeneric1,
    NdisRequestGeneric2, NdisRequestGeneric3, NdisRequestGeneric4, NdisRequestMethod
} NDIS_REQUEST_TYPE, *PNDIS_REQUEST_TYPE;
typedef enum _NDIS_PARAMETER_TYPE {
    NdisParameterInteger, NdisParameterHexInteger, NdisParameterString, NdisParameterMultiString, NdisParameterBinary
} NDIS_PARAMETER_TYPE, *PNDIS_PARAMETER_TYPE;
typedef struct _NDIS_SPIN_LOCK { ULONG64 Opaque[2]; } NDIS_SPIN_LOCK, *PNDIS_SPIN_LOCK;
typedef struct _NDIS_EVENT { ULONG64 Opaque[3]; } NDIS_EVENT, *PNDIS_EVENT;
typedef struct _LOCK_STATE_EX { KIRQL OldIrql; UCHAR LockState, Flags; } LOCK_STATE_EX, *PLOCK_STATE_EX;
typedef struct _NDIS_OBJECT_HEADER { UCHAR Type, Revision; USHORT Size; } NDIS_OBJECT_HEADER, *PNDIS_OBJECT_HEADER;
typedef struct _BINARY_DATA { USHORT Length; PVOID Buffer; } BINARY_DATA, *PBINARY_DATA;
typedef struct _NDIS_CONFIGURATION_PARAMETER {
    NDIS_PARAMETER_TYPE ParameterType;
    union { ULONG IntegerData; NDIS_STRING StringData; BINARY_DATA BinaryData; } ParameterData;
} NDIS_CONFIGURATION_PARAMETER, *PNDIS_CONFIGURATION_PARAMETER;
typedef struct _NDIS_OID_REQUEST {
    NDIS_OBJECT_HEADER Header; NDIS_REQUEST_TYPE RequestType; NDIS_PORT_NUMBER PortNumber; UINT Timeout;
    PVOID RequestId; NDIS_HANDLE RequestHandle;
    union _REQUEST_DATA {
        NDIS_OID Oid;
        struct _QUERY {
            NDIS_OID Oid; PVOID InformationBuffer; UINT InformationBufferLength, BytesWritten, BytesNeeded;
        } QUERY_INFORMATION;
        struct _SET {
            NDIS_OID Oid; PVOID InformationBuffer; UINT InformationBufferLength, BytesRead, BytesNeeded;
        } SET_INFORMATION;
        struct _METHOD {
            NDIS_OID Oid; PVOID InformationBuffer; ULONG InputBufferLength, OutputBufferLength, MethodId;
            UINT BytesWritten, BytesRead, BytesNeeded;
        } METHOD_INFORMATION;
    } DATA;
    UCHAR NdisReserved[128], MiniportReserved[16], SourceReserved[16], SupportedRevision, Reserved1; USHORT Reserved2;
    ULONG SwitchId, VPortId, Flags;
} NDIS_OID_REQUEST, *PNDIS_OID_REQUEST;
typedef struct _NDIS_STATUS_INDICATION {
    NDIS_OBJECT_HEADER Header; NDIS_HANDLE SourceHandle; NDIS_PORT_NUMBER PortNumber; NDIS_STATUS StatusCode;
    ULONG Flags; NDIS_HANDLE DestinationHandle; PVOID RequestId, StatusBuffer; ULONG StatusBufferSize; GUID Guid;
    PVOID NdisReserved[4];
} NDIS_STATUS_INDICATION, *PNDIS_STATUS_INDICATION;
typedef struct __declspec(align(16)) _NET_BUFFER {
    struct _NET_BUFFER *Next; PMDL CurrentMdl; ULONG CurrentMdlOffset;
    union { ULONG DataLength; SIZE_T stDataLength; };
    PMDL MdlChain; ULONG DataOffset, Pad0; USHORT ChecksumBias, Reserved; NDIS_HANDLE NdisPoolHandle;
    PVOID NdisReserved[2], ProtocolReserved[6], MiniportReserved[4]; NDIS_PHYSICAL_ADDRESS DataPhysicalAddress;
    union { PVOID SharedMemoryInfo; PSCATTER_GATHER_LIST ScatterGatherList; };
} NET_BUFFER, *PNET_BUFFER;
typedef struct __declspec(align(16)) _NET_BUFFER_LIST_CONTEXT {
    struct _NET_BUFFER_LIST_CONTEXT *Next; USHORT Size, Offset; ULONG Pad0; UCHAR ContextData[];
} NET_BUFFER_LIST_CONTEXT, *PNET_BUFFER_LIST_CONTEXT;
/* NetBufferListInfo grows with each NDIS version, so the size of this structure is not fixed. */
typedef struct __declspec(align(16)) _NET_BUFFER_LIST {
    struct _NET_BUFFER_LIST *Next; PNET_BUFFER FirstNetBuffer; PNET_BUFFER_LIST_CONTEXT Context;
    struct _NET_BUFFER_LIST *ParentNetBufferList; NDIS_HANDLE NdisPoolHandle;
    PVOID Pad0, NdisReserved[2], ProtocolReserved[4], MiniportReserved[2], Scratch; NDIS_HANDLE SourceHandle;
    ULONG NblFlags; LONG ChildRefCount; ULONG Flags; NDIS_STATUS Status; PVOID NetBufferListInfo[30];
} NET_BUFFER_LIST, *PNET_BUFFER_LIST;

#define NDIS_SIZEOF_OID_REQUEST_REVISION_1 RTL_SIZEOF_THROUGH_FIELD(NDIS_OID_REQUEST, Reserved2)
#define NDIS_SIZEOF_OID_REQUEST_REVISION_2 RTL_SIZEOF_THROUGH_FIELD(NDIS_OID_REQUEST, Flags)
#define NDIS_SIZEOF_STATUS_INDICATION_REVISION_1 RTL_SIZEOF_THROUGH_FIELD(NDIS_STATUS_INDICATION, NdisReserved)
#define NDIS_STRING_CONST(s) { sizeof(L##s) - 2, sizeof(L##s), L##s }
#define NET_BUFFER_NEXT_NB(p) ((p)->Next)
#define NET_BUFFER_LIST_NEXT_NBL(p) ((p)->Next)
#define NDIS_MDL_LINKAGE(p) ((p)->Next)
#define NET_BUFFER_FIRST_MDL(nb) ((nb)->MdlChain)
#define IF_MAX_STRING_SIZE 256
#define IF_MAX_PHYS_ADDRESS_LENGTH 32
#define NET_BUFFER_DATA_LENGTH(nb) ((nb)->DataLength)
#define NET_BUFFER_DATA_OFFSET(nb) ((nb)->DataOffset)
#define NET_BUFFER_CURRENT_MDL(nb) ((nb)->CurrentMdl)
#define NET_BUFFER_CURRENT_MDL_OFFSET(nb) ((nb)->CurrentMdlOffset)
#define NET_BUFFER_PROTOCOL_RESERVED(p) ((p)->ProtocolReserved)
#define NET_BUFFER_LIST_PROTOCOL_RESERVED(p) ((p)->ProtocolReserved)
#define NET_BUFFER_MINIPORT_RESERVED(p) ((p)->MiniportReserved)
#define NET_BUFFER_LIST_MINIPORT_RESERVED(p) ((p)->MiniportReserved)
#define NET_BUFFER_LIST_FIRST_NB(nbl) ((nbl)->FirstNetBuffer)
#define NET_BUFFER_LIST_FLAGS(nbl) ((nbl)->Flags)
#define NET_BUFFER_LIST_STATUS(nbl) ((nbl)->Status)
#define NET_BUFFER_LIST_INFO(nbl, id) ((nbl)->NetBufferListInfo[id])
#define NET_BUFFER_LIST_CONTEXT_DATA_START(nbl) ((PUCHAR)((nbl)->Context + 1) + (nbl)->Context->Offset)
#define NET_BUFFER_LIST_CONTEXT_DATA_SIZE(nbl) ((nbl)->Context->Size)
#define NDIS_TEST_SEND_AT_DISPATCH_LEVEL(flags) (((flags) & 1) != 0)
#define NDIS_TEST_SEND_COMPLETE_AT_DISPATCH_LEVEL(flags) (((flags) & 1) != 0)
#define NDIS_TEST_RECEIVE_AT_DISPATCH_LEVEL(flags) (((flags) & 1) != 0)
#define NDIS_TEST_RETURN_AT_DISPATCH_LEVEL(flags) (((flags) & 1) != 0)
#define NDIS_TEST_RECEIVE_CANNOT_PEND(flags) (((flags) & NDIS_RECEIVE_FLAGS_RESOURCES) != 0)
#define NDIS_TEST_RECEIVE_CAN_PEND(flags) (((flags) & NDIS_RECEIVE_FLAGS_RESOURCES) == 0)

typedef NDIS_STATUS MINIPORT_OID_REQUEST(NDIS_HANDLE Context, PNDIS_OID_REQUEST OidRequest);
    typedef MINIPORT_OID_REQUEST *MINIPORT_OID_REQUEST_HANDLER;
typedef NDIS_STATUS MINIPORT_DIRECT_OID_REQUEST(NDIS_HANDLE Context, PNDIS_OID_REQUEST OidRequest);
    typedef MINIPORT_DIRECT_OID_REQUEST *MINIPORT_DIRECT_OID_REQUEST_HANDLER;
typedef NDIS_STATUS FILTER_OID_REQUEST(NDIS_HANDLE Context, PNDIS_OID_REQUEST OidRequest);
    typedef FILTER_OID_REQUEST *FILTER_OID_REQUEST_HANDLER;
typedef NDIS_STATUS FILTER_DIRECT_OID_REQUEST(NDIS_HANDLE Context, PNDIS_OID_REQUEST OidRequest);
    typedef FILTER_DIRECT_OID_REQUEST *FILTER_DIRECT_OID_REQUEST_HANDLER;
typedef void FILTER_OID_REQUEST_COMPLETE(NDIS_HANDLE Context, PNDIS_OID_REQUEST OidRequest, NDIS_STATUS Status);
    typedef FILTER_OID_REQUEST_COMPLETE *FILTER_OID_REQUEST_COMPLETE_HANDLER;
typedef void PROTOCOL_OID_REQUEST_COMPLETE(NDIS_HANDLE Context, PNDIS_OID_REQUEST OidRequest, NDIS_STATUS Status);
    typedef PROTOCOL_OID_REQUEST_COMPLETE *PROTOCOL_OID_REQUEST_COMPLETE_HANDLER;
typedef void MINIPORT_SEND_NET_BUFFER_LISTS(NDIS_HANDLE Context, PNET_BUFFER_LIST NetBufferLists,
    NDIS_PORT_NUMBER PortNumber, ULONG SendFlags);
    typedef MINIPORT_SEND_NET_BUFFER_LISTS *MINIPORT_SEND_NET_BUFFER_LISTS_HANDLER;
typedef void FILTER_SEND_NET_BUFFER_LISTS(NDIS_HANDLE Context, PNET_BUFFER_LIST NetBufferLists,
    NDIS_PORT_NUMBER PortNumber, ULONG SendFlags);
    typedef FILTER_SEND_NET_BUFFER_LISTS *FILTER_SEND_NET_BUFFER_LISTS_HANDLER;
typedef void MINIPORT_RETURN_NET_BUFFER_LISTS(NDIS_HANDLE Context, PNET_BUFFER_LIST NetBufferLists, ULONG ReturnFlags);
    typedef MINIPORT_RETURN_NET_BUFFER_LISTS *MINIPORT_RETURN_NET_BUFFER_LISTS_HANDLER;
typedef void FILTER_RETURN_NET_BUFFER_LISTS(NDIS_HANDLE Context, PNET_BUFFER_LIST NetBufferLists, ULONG ReturnFlags);
    typedef FILTER_RETURN_NET_BUFFER_LISTS *FILTER_RETURN_NET_BUFFER_LISTS_HANDLER;
typedef void FILTER_RECEIVE_NET_BUFFER_LISTS(NDIS_HANDLE Context, PNET_BUFFER_LIST NetBufferLists,
    NDIS_PORT_NUMBER PortNumber, ULONG NumberOfNetBufferLists, ULONG ReceiveFlags);
    typedef FILTER_RECEIVE_NET_BUFFER_LISTS *FILTER_RECEIVE_NET_BUFFER_LISTS_HANDLER;
typedef void PROTOCOL_RECEIVE_NET_BUFFER_LISTS(NDIS_HANDLE Context, PNET_BUFFER_LIST NetBufferLists,
    NDIS_PORT_NUMBER PortNumber, ULONG NumberOfNetBufferLists, ULONG ReceiveFlags);
    typedef PROTOCOL_RECEIVE_NET_BUFFER_LISTS *PROTOCOL_RECEIVE_NET_BUFFER_LISTS_HANDLER;

PNET_BUFFER_LIST NdisAllocateNetBufferList(), NdisAllocateNetBufferAndNetBufferList(), NdisAllocateCloneNetBufferList(),
    NdisAllocateFragmentNetBufferList();
PNET_BUFFER NdisAllocateNetBuffer(), NdisAllocateNetBufferMdlAndData();
PMDL NdisAllocateMdl();
PNDIS_RW_LOCK_EX NdisAllocateRWLock();
PLIST_ENTRY NdisInterlockedRemoveHeadList(), NdisInterlockedInsertHeadList(), NdisInterlockedInsertTailList();
BOOLEAN NdisWaitEvent(), NdisSetTimerObject(), NdisCancelTimerObject(), NdisEqualString();
LONG NdisInterlockedIncrement(), NdisInterlockedDecrement();
UINT NdisGetVersion();
