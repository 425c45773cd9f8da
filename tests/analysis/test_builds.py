"""Build contexts and the Unreal graph."""

import json

import pytest

VCXPROJ = """<Project xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
<PropertyGroup><DriverType>KMDF</DriverType></PropertyGroup>
<ItemDefinitionGroup><ClCompile>
<PreprocessorDefinitions>FAST=1;%(PreprocessorDefinitions)</PreprocessorDefinitions>
</ClCompile></ItemDefinitionGroup>
<ItemGroup><ClCompile Include="..\\SYS\\Driver.c"/>
<ProjectReference Include="..\\lib\\lib.vcxproj"/></ItemGroup>
</Project>"""
SOLUTION = """
Microsoft Visual Studio Solution File, Format Version 12.00
Project("{8BC9}") = "widget", "vs\\widget.vcxproj", "{1}"
Project("{2150}") = "Folder", "Folder", "{2}"
"""
CMAKE = """project(tool)
set(SOURCES sys/handlers.c) # sys/driver.c
ADD_LIBRARY(${PROJECT_NAME} STATIC ${SOURCES})
target_link_libraries(tool PRIVATE ws2_32)
"""
INF = """[Version]
Class = System ; a comment
[Install.Services]
AddService = %Name%, 2, Service
[Strings]
Name = "Widget"
"""


def test_each_kind_of_project_file(driver):
    database = [{"directory": ".", "file": "sys/driver.c", "command": "cl /DA=1 sys/driver.c"}]
    files = {
        "all.sln": SOLUTION.encode("utf-8-sig"),
        "vs/widget.vcxproj": VCXPROJ,
        "CMakeLists.txt": CMAKE,
        "compile_commands.json": json.dumps(database),
        "widget.inx": INF.encode("utf-16"),
    }
    keys = ("name", "sources", "depends", "defines", "details")
    assert {b["kind"]: [b[key] for key in keys] for b in driver.facts(files)["builds"]} == {
        "solution": ["all", [], ["widget"], [], {}],
        "vcxproj": ["widget", ["sys/driver.c"], ["lib"], ["FAST=1"], {"DriverType": "KMDF"}],
        "cmake": ["tool", ["sys/handlers.c"], ["ws2_32"], [], {}],
        "compilation database": ["compile_commands", ["sys/driver.c"], [], ["A=1"], {}],
        "inf": ["widget", [], [], [], {"Class": "System", "AddService": "Widget"}],
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vcxproj", "<Project><ItemGroup>"),
        ("a.vcxproj", '<!DOCTYPE a [<!ENTITY b "c">]><Project/>'),
        ("a.sln", "not a solution"),
        ("a.uproject", '{"Modules": [1]}'),
        ("a.uplugin", "[" * 5000),
        ("compile_commands.json", '{"file": 1}'),
        ("a.inf", b"\0\1\2\3" * 9),
        ("A.Build.cs", "// nothing"),
    ],
)
def test_a_broken_project_file_is_named_and_skipped(driver, name, content):
    driver.write(name, content)
    outcome = driver.run("analyze-project")
    assert outcome.status == 0
    assert f"{name}: a broken project file" in outcome.out
    assert len(driver.saved()["ioctls"]) == 3


HEADER = """
UENUM(BlueprintType) enum class EMood : uint8 { Calm UMETA(DisplayName = "Calm") };
UCLASS(Config = Game, meta = (A, B))
class GAME_API AHero : public ACharacter {
    GENERATED_BODY()
    UFUNCTION(Server, Reliable, WithValidation) void ServerFire(FVector At);
    UFUNCTION(server, unreliable, WithValidation) void ServerMove(FVector To);
    UFUNCTION(Server, Reliable, WithValidation) void ServerLost();
    UFUNCTION(BlueprintCallable, Server, Reliable) virtual void ServerCheat();
    UFUNCTION(NetMulticast, Unreliable) void Flash();
    UFUNCTION(BlueprintCallable, Category = "Server") void Local();
    // UFUNCTION(Server) void Removed();
    UPROPERTY(ReplicatedUsing = OnRep_Health) float Health = 1.f;
    UPROPERTY(Replicated) uint8 bHidden : 1;
    UPROPERTY(EditAnywhere) TMap<int, int> Plain;
};"""
SOURCE = """#include "Hero.h"
void AHero::ServerFire_Implementation(FVector At) {}
bool AHero::ServerFire_Validate(FVector At) { return At.Size() < 9; }
void AHero::ServerMove_Implementation(FVector To) {}
bool AHero::ServerMove_Validate(FVector To) { /* later */ return true; }
void AHero::ServerCheat_Implementation() { SetActorLocation(Where); }
void AHero::GetLifetimeReplicatedProps() const {
    DOREPLIFETIME_CONDITION(AHero, Health, COND_OwnerOnly); }
void AHero::Aim() { UGameplayStatics::GetAllActorsOfClass(this, Class, Found); }
void AHero::Tick(float Delta) { Super::Tick(Delta); Aim(); }
AHero::AHero() { Find(TEXT("/Game/Art/Hero.Hero")); Find(TEXT("/Game/Gone"));
    Find(TEXT("/Engine/Cube")); }
"""


@pytest.fixture
def game(bench):
    files = {
        "Game.uproject": '{"EngineAssociation": "5.4", "Modules": [{"Name": "Game"}]}',
        "Source/Game.Target.cs": 'class T : TargetRules { T() { ExtraModuleNames.Add("Game"); } }',
        "Source/Game/Game.Build.cs": """class Game : ModuleRules { Game() {
            PublicDependencyModuleNames.AddRange(new string[] { "Core", /* "Old", */ "Engine" });
            }}""",
        "Source/Game/Public/Hero.h": HEADER,
        "Source/Game/Private/Hero.cpp": SOURCE,
        "Content/Art/Hero.uasset": b"\0",
        "Config/DefaultGame.ini": "[/Script/Game.Hero]\nToken=hunter2hunter2\n+Maps=/Game/Art\n",
        "Intermediate/Hero.gen.cpp": "void Generated() {}",
    }
    bench.facts(files)
    return bench


def test_the_unreal_graph(game):
    graph = game.saved("unreal_graph")

    def picked(part, *keys):
        return [tuple(each[key] for key in keys) for each in graph[part]]

    assert picked("modules", "kind", "depends") == [
        ("uproject", ["Game"]),
        ("unreal target", ["Game"]),
        ("unreal module", ["Core", "Engine"]),
    ]
    assert picked("types", "name", "base", "module") == [
        ("EMood", "", "Game"),
        ("AHero", "ACharacter", "Game"),
    ]
    assert picked("rpcs", "name", "direction", "reliable", "validation") == [
        ("AHero::ServerFire", "Server", True, "checked"),
        ("AHero::ServerMove", "Server", False, "accepts everything"),
        ("AHero::ServerLost", "Server", True, "missing"),
        ("AHero::ServerCheat", "Server", True, "none"),
        ("AHero::Flash", "NetMulticast", False, "none"),
    ]
    assert picked("replicated", "name", "notify", "condition", "registered") == [
        ("AHero::Health", "OnRep_Health", "COND_OwnerOnly", True),
        ("AHero::bHidden", "", "", False),
    ]
    assert dict(picked("assets", "path", "present")) == {
        "/Game/Art/Hero": True,
        "/Game/Gone": False,
        "/Engine/Cube": None,
        "/Game/Art": True,
    }
    assert picked("config", "bound_type", "keys") == [("AHero", ["Token", "Maps"])]
    assert not any(b"hunter2" in path.read_bytes() for path in game.latest.rglob("*.*"))


def test_an_unvalidated_rpc_ranks_first_and_tick_is_followed(game):
    assert game.saved()["targets"][0]["at"]["function"] == "AHero::ServerCheat_Implementation"
    assert game.tables("--mode", "performance")["Costs in callbacks and Tick"] == [
        [
            "high",
            "tick searches (GetAllActorsOfClass)",
            "AHero::Tick -> AHero::Aim -> GetAllActorsOfClass",
        ]
    ]
