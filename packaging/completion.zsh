#compdef @TOOLS@
# Zsh completion. The tool itself lists its options.

local line option value help action
local -a fields specs tool=(${~words[1]})

if [[ $words[1]:t == mltrace ]]; then
	if ((CURRENT == 2)); then
		compadd -- $($tool --list-tools)
		return
	fi
	tool+=$words[2]
	shift words
	((CURRENT--))
fi

for line in ${(f)"$($tool --list-options 2>/dev/null)"}; do
	fields=("${(@ps:\t:)line}")
	option=$fields[1] value=$fields[2] help=${fields[3]//(#m)[][\\]/\\$MATCH}
	case $value in
	'') specs+=("*${option}[$help]"); continue ;;
	*\|*) action="(${value//\|/ })" ;;
	FILE | DIR) action=_files ;;
	*) action=' ' ;;
	esac
	[[ $option == --* ]] && option+== || option+=+
	specs+=("*${option}[$help]:${value//:/\\:}:$action")
done
_arguments -S $specs '*:trace:_files'
