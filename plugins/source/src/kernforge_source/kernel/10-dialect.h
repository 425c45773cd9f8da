/* The compiler's dialect: predefined macros for an x64 MSVC release build, and decorations that carry no meaning. */
#define _WIN32 1
#define _WIN64 1
#define _AMD64_ 1
#define _MSC_EXTENSIONS 1
#define ALLOC_PRAGMA 1
#define ALLOC_DATA_PRAGMA 1
#define _M_X64 100
#define _M_AMD64 100
#define _MSC_VER 1930
#define _MSC_FULL_VER 193030705
#define DBG 0
#define NTDDI_WIN2K 0x5000000
#define NTDDI_WINXP 0x5010000
#define NTDDI_WINXPSP1 0x5010100
#define NTDDI_WINXPSP2 0x5010200
#define NTDDI_WS03 0x5020000
#define NTDDI_WS03SP1 0x5020100
#define NTDDI_WIN6 0x6000000
#define NTDDI_VISTA 0x6000000
#define NTDDI_VISTASP1 0x6000100
#define NTDDI_WIN6SP1 0x6000100
#define NTDDI_LONGHORN 0x6000000
#define NTDDI_WS08 0x6000100
#define NTDDI_WIN7 0x6010000
#define NTDDI_WIN8 0x6020000
#define NTDDI_WINBLUE 0x6030000
#define NTDDI_WINTHRESHOLD 0xA000000
#define NTDDI_WIN10 0xA000000
#define NTDDI_WIN10_TH2 0xA000001
#define NTDDI_WIN10_RS1 0xA000002
#define NTDDI_WIN10_RS2 0xA000003
#define NTDDI_WIN10_RS3 0xA000004
#define NTDDI_WIN10_RS4 0xA000005
#define NTDDI_WIN10_RS5 0xA000006
#define NTDDI_WIN10_19H1 0xA000007
#define NTDDI_WIN10_VB 0xA000008
#define NTDDI_WIN10_MN 0xA000009
#define NTDDI_WIN10_FE 0xA00000A
#define NTDDI_WIN10_CO 0xA00000B
#define NTDDI_WIN10_NI 0xA00000C
#define NTDDI_WIN11_ZN 0xA00000E
#define NTDDI_WIN11_GA 0xA00000F
#define NTDDI_WIN11_GE 0xA000010
#define _WIN32_WINNT_WIN2K 0x500
#define _WIN32_WINNT_WINXP 0x501
#define _WIN32_WINNT_WS03 0x502
#define _WIN32_WINNT_VISTA 0x600
#define _WIN32_WINNT_LONGHORN 0x600
#define _WIN32_WINNT_WIN7 0x601
#define _WIN32_WINNT_WIN8 0x602
#define _WIN32_WINNT_WINBLUE 0x603
#define _WIN32_WINNT_WINTHRESHOLD 0xA00
#define _WIN32_WINNT_WIN10 0xA00
#define NTDDI_VERSION 0xA000008
#define _WIN32_WINNT 0xA00
#define WINVER 0xA00

/* Calling conventions, linkage and qualifiers */
#define _stdcall
#define _cdecl
#define _fastcall
#define __stdcall
#define __cdecl
#define __fastcall
#define __thiscall
#define __vectorcall
#define NTAPI
#define WINAPI
#define WINAPIV
#define FLTAPI
#define WSKAPI
#define CALLBACK
#define APIENTRY
#define FASTCALL
#define CDECL
#define PASCAL
#define WSAAPI
#define WDFAPI
#define STDMETHODCALLTYPE
#define STDAPICALLTYPE
#define NETIOAPI_API_
#define IN
#define OUT
#define OPTIONAL
#define FAR
#define NEAR
#define UNALIGNED
#define UNALIGNED64
#define __unaligned
#define POINTER_32
#define POINTER_64
#define POINTER_ALIGNMENT
#define __ptr32
#define __ptr64
#define __w64
#define __restrict
#define RESTRICTED_POINTER
#define NOTHING
#define DECLSPEC_IMPORT
#define DECLSPEC_EXPORT
#define DECLSPEC_NORETURN
#define DECLSPEC_NOINLINE
#define DECLSPEC_NOTHROW
#define DECLSPEC_NOVTABLE
#define DECLSPEC_SELECTANY
#define DECLSPEC_DEPRECATED
#define DECLSPEC_CACHEALIGN
#define DECLSPEC_SAFEBUFFERS
#define DECLSPEC_RESTRICT
#define DECLSPEC_ALLOCATOR
#define DECLSPEC_NOINITALL
#define DECLSPEC_GUARDNOCF
#define DECLSPEC_UUID(...)
#define NTSYSAPI
#define NTSYSCALLAPI
#define NTKERNELAPI
#define NTHALAPI
#define WINBASEAPI
#define WINUSERAPI
#define WINADVAPI
#define NDISAPI
#define EXTERN_C
#define EXTERN_C_START
#define EXTERN_C_END
#define WDF_EXTERN_C_START
#define WDF_EXTERN_C_END
#define DUMMYUNIONNAME
#define DUMMYUNIONNAME2
#define DUMMYSTRUCTNAME
#define DUMMYSTRUCTNAME2
#define __RPC_FAR
#define __RPC_USER
#define __RPC_STUB
#define __RPC__in
#define __RPC__in_opt
#define __RPC__out
#define __RPC__inout
#define __RPC__inout_opt
#define __RPC__deref_out
#define __RPC__deref_out_opt
#define __RPC__in_string
#define __RPC__in_ecount_full(...)
#define __RPC__out_ecount_full(...)
#define __RPC__out_ecount_part(...)
#define __control_entrypoint(...)
#define __data_entrypoint(...)
#define __fallthrough
#define __nullterminated
#define __nullnullterminated
#define __reserved
#define __callback
#define __override
#define __checkReturn
#define __success(...)
#define __analysis_assume(...)
#define __analysis_assert(...)
#define __requires_lock_held(...)
#define __assume(...)
#define __user_code
#define __kernel_code
#define __kernel_driver
#define __user_driver
#define __internal_kernel_driver
#define DECLSPEC_ALIGN(n) __declspec(align(n))
#define FORCEINLINE inline
#define __forceinline inline
#define _inline inline
#define __inline inline
#define CFORCEINLINE inline
#define __volatile volatile
#define CONST const
#define VOID void
#define __int8 char
#define __int16 short
#define __int32 int
#define __int64 long long
#define _int64 long long
#define __int3264 long long
#define C_ASSERT(...)
#define static_assert(...)
#define _Static_assert(...)
#define _STATIC_ASSERT(...)
#define UNREFERENCED_PARAMETER(x) ((void)0)
#define UNREFERENCED_LOCAL_VARIABLE(x) ((void)0)
#define DBG_UNREFERENCED_PARAMETER(x) ((void)0)
#define DBG_UNREFERENCED_LOCAL_VARIABLE(x) ((void)0)
#define __TEXT(s) L##s
#define TEXT(s) __TEXT(s)
#define _T(s) __TEXT(s)
#define _TEXT(s) __TEXT(s)

/* GUIDs and property keys */
#define DEFINE_GUID(name, ...) extern const GUID name
#define EXTERN_GUID(name, ...) extern const GUID name
#define DEFINE_OLEGUID(name, ...) extern const GUID name
#define DEFINE_GUIDEX(name) extern const GUID name
#define DEFINE_GUIDSTRUCT(text, name) extern const GUID name
#define DEFINE_GUIDNAMED(name) name
#define DEFINE_DEVPROPKEY(name, ...) extern const DEVPROPKEY name
#define DEFINE_PROPERTYKEY(name, ...) extern const PROPERTYKEY name

/* COM, ATL and port class */
#define interface struct
#define PURE = 0
#define THIS void
#define THIS_
#define STDMETHOD(name) virtual HRESULT name
#define STDMETHOD_(type, name) virtual type name
#define IFACEMETHOD(name) virtual HRESULT name
#define IFACEMETHOD_(type, name) virtual type name
#define STDMETHODIMP HRESULT
#define IFACEMETHODIMP HRESULT
#define STDAPI HRESULT
#define STDMETHODIMP_(type) type
#define IFACEMETHODIMP_(type) type
#define STDAPI_(type) type
#define DECLARE_INTERFACE(name) struct name
#define DECLARE_INTERFACE_(name, base) struct name : public base
#define DECLARE_INTERFACE_IID_(name, base, iid) struct name : public base
#define MIDL_INTERFACE(iid) struct
#define DECLARE_HANDLE(name) typedef struct name##__ *name
#define ATL_NO_VTABLE
#define BEGIN_COM_MAP(...)
#define BEGIN_OBJECT_MAP(...)
#define BEGIN_MSG_MAP(...)
#define END_COM_MAP(...)
#define END_OBJECT_MAP(...)
#define END_MSG_MAP(...)
#define COM_INTERFACE_ENTRY(...)
#define COM_INTERFACE_ENTRY2(...)
#define COM_INTERFACE_ENTRY_IID(...)
#define COM_INTERFACE_ENTRY_CHAIN(...)
#define COM_INTERFACE_ENTRY_AGGREGATE(...)
#define OBJECT_ENTRY(...)
#define OBJECT_ENTRY_AUTO(...)
#define MESSAGE_HANDLER(...)
#define COMMAND_HANDLER(...)
#define COMMAND_ID_HANDLER(...)
#define NOTIFY_HANDLER(...)
#define DECLARE_REGISTRY_RESOURCEID(...)
#define DECLARE_REGISTRY_APPID_RESOURCEID(...)
#define DECLARE_NO_REGISTRY(...)
#define DECLARE_PROTECT_FINAL_CONSTRUCT(...)
#define DECLARE_NOT_AGGREGATABLE(...)
#define DECLARE_LIBID(...)
#define DECLARE_STD_UNKNOWN(...)
#define DEFINE_STD_CONSTRUCTOR(...)
#define DEFINE_ABSTRACT_UNKNOWN(...)
#define DEFINE_ENUM_FLAG_OPERATORS(...)
#define IMP_IMiniportTopology
#define IMP_IMiniportWaveRT
#define IMP_IMiniportWaveRTStream
#define DEFINE_PCAUTOMATION_TABLE_PROP(name, ...) extern const PCAUTOMATION_TABLE name
#define DEFINE_PCAUTOMATION_TABLE_PROP_EVENT(name, ...) extern const PCAUTOMATION_TABLE name
#define DEFINE_KSPROPERTY_TABLE(name) const KSPROPERTY_ITEM name[] =
#define DEFINE_KSPROPERTY_SET_TABLE(name) const KSPROPERTY_SET name[] =

/* TraceLogging */
#define TRACELOGGING_DECLARE_PROVIDER(name) extern const TraceLoggingHProvider name
#define TRACELOGGING_DEFINE_PROVIDER(name, ...) extern const TraceLoggingHProvider name

/* Unreal Engine */
#define GENERATED_BODY(...)
#define GENERATED_UCLASS_BODY(...)
#define GENERATED_USTRUCT_BODY(...)
#define GENERATED_UINTERFACE_BODY(...)
#define GENERATED_IINTERFACE_BODY(...)
#define UCLASS(...)
#define USTRUCT(...)
#define UENUM(...)
#define UPROPERTY(...)
#define UMETA(...)
#define UPARAM(...)
#define UINTERFACE(...)
#define UDELEGATE(...)
#define UE_DEPRECATED(...)
#define FORCENOINLINE
#define DECLARE_LOG_CATEGORY_EXTERN(...)
#define DEFINE_LOG_CATEGORY(...)
#define DEFINE_LOG_CATEGORY_STATIC(...)
#define IMPLEMENT_MODULE(...)
#define IMPLEMENT_PRIMARY_GAME_MODULE(...)
#define ENUM_CLASS_FLAGS(...)
#define DECLARE_DELEGATE(...)
#define DECLARE_DELEGATE_OneParam(...)
#define DECLARE_DELEGATE_TwoParams(...)
#define DECLARE_DELEGATE_ThreeParams(...)
#define DECLARE_MULTICAST_DELEGATE(...)
#define DECLARE_MULTICAST_DELEGATE_OneParam(...)
#define DECLARE_MULTICAST_DELEGATE_TwoParams(...)
#define DECLARE_MULTICAST_DELEGATE_ThreeParams(...)
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE(...)
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE_OneParam(...)
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(...)
#define DECLARE_DYNAMIC_MULTICAST_DELEGATE_ThreeParams(...)
#define va_start(list, last) ((list) = (va_list)__va_start())
#define va_arg(list, type) (*(type *)__va_arg())
#define va_end(list) ((void)0)
