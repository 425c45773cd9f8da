#include <CoreMinimal.h>

#ifdef FIXED
#define CHOOSE(bad, good) good
#else
#define CHOOSE(bad, good) bad
#endif

UCLASS()
class GAME_API AHero : public ACharacter
{
    GENERATED_BODY()
public:
    UFUNCTION(Server, Reliable, WithValidation)
    void ServerEquip(int32 Slot);
    UFUNCTION(Server, Reliable)
    void ServerHeal(float Amount);
    UFUNCTION(Client, Reliable)
    void ClientSelect(int32 Slot);

    TArray<AItem*> Items;
    AItem* Held;
    float Health;
};

bool AHero::ServerEquip_Validate(int32 Slot)
{
    return CHOOSE(true, Items.IsValidIndex(Slot));
}

void AHero::ServerEquip_Implementation(int32 Slot) // doubt: unreal-rpc-trust-boundary
{
    Held = Items[Slot]; // expect: unreal-rpc-trust-boundary
}

void AHero::ServerHeal_Implementation(float Amount)
{
    Health += CHOOSE(Amount, FMath::Clamp(Amount, 0.f, 25.f)); // expect: unreal-rpc-trust-boundary
}

void AHero::ClientSelect_Implementation(int32 Slot)
{
    Held = Items[Slot];
}
