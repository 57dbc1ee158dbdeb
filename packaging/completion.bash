# shellcheck shell=bash
# Bash completion, installed under the name of each tool. The tool itself lists its options.

_mltrace() {
	local current=$2 previous=$3 option value words=()
	local tool=("${1/#\~/$HOME}")

	if [[ ${1##*/} == mltrace ]]; then
		if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
			compopt +o default 2>/dev/null
			mapfile -t COMPREPLY < <(compgen -W "$("${tool[@]}" --list-tools)" -- "$current")
			return
		fi
		tool+=("${COMP_WORDS[1]}")
	fi

	# Bash splits --format=csv into three words.
	[[ $current == = ]] && current=
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

	# A tab is white space to `read`, which would lose an empty field between two of them.
	while IFS=$'\1' read -r option value _; do
		if [[ $option == "$previous" && -n $value ]]; then
			[[ $value == FILE || $value == DIR ]] || compopt +o default 2>/dev/null
			words=()
			[[ $value == *'|'* ]] && IFS='|' read -ra words <<<"$value"
			break
		fi
		[[ $current == -* ]] && words+=("$option")
	done < <("${tool[@]}" --list-options 2>/dev/null | tr '\t' '\1')
	mapfile -t COMPREPLY < <(compgen -W "${words[*]}" -- "$current")
}

complete -o default -F _mltrace "${BASH_SOURCE[0]##*/}"
