# Prints the commands that PowerShell's parser finds in each text of a JSON list. Nothing is run.
# A command is a list of words, and a word that is not a constant is null.
using namespace System.Management.Automation.Language
param([string] $Texts)

function Get-Word($element) {
    if ($element -is [StringConstantExpressionAst]) { return $element.Value }
    if ($element -is [CommandParameterAst] -and -not $element.Argument) {
        return "-$($element.ParameterName)"
    }
    $null
}

foreach ($text in Get-Content -Raw -Encoding utf8 -LiteralPath $Texts | ConvertFrom-Json) {
    $errors = $null
    $tree = [Parser]::ParseInput($text, [ref] $null, [ref] $errors)
    $commands = [Collections.Generic.List[object]]::new()
    foreach ($command in $tree.FindAll({ $args[0] -is [CommandAst] }, $true)) {
        # `& { ... }` starts no program, and the commands inside it are listed by themselves.
        if ($command.CommandElements[0] -is [ScriptBlockExpressionAst]) { continue }
        $words = [Collections.Generic.List[object]]::new()
        foreach ($element in $command.CommandElements) { $words.Add((Get-Word $element)) }
        $commands.Add($words)
    }
    $answer = @{ valid = -not $errors; commands = $commands }
    ConvertTo-Json $answer -Compress -Depth 4 -EscapeHandling EscapeNonAscii
}
