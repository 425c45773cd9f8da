#include "CoreMinimal.h"

bool UParty::Invite(int32 Id)
{
    if (MemberCount >= MaxMembers) {
        return false;
    }
    Members.Add(Id);
    return true;
}

void UParty::Kick(int32 Id)
{
    Members.Remove(Id);
    MemberCount--;
}

void UParty::Rename(FString Text)
{
    Title = Text;
}

void ALobby::ServerKick_Implementation(int32 Id)
{
    Group->Kick(Id);
}
