// Checks proof files with Go's sumdb packages: go run sumdb_check.go VKEY PROOF...
// It also signs each checkpoint again with $LEDGERPRESS_SIGNING_KEY, which must give the same bytes.
package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	verifiers := note.VerifierList(must(note.NewVerifier(os.Args[1])))
	signer := must(note.NewSigner(os.Getenv("LEDGERPRESS_SIGNING_KEY")))
	for _, path := range os.Args[2:] {
		head, signed, _ := strings.Cut(string(must(os.ReadFile(path))), "\n\n")
		text := must(note.Open([]byte(signed), verifiers)).Text
		if string(must(note.Sign(&note.Note{Text: text}, signer))) != signed {
			panic("Go signs this checkpoint differently")
		}
		lines, checkpoint := strings.Split(head, "\n"), strings.Split(text, "\n")
		leaf := tlog.RecordHash(must(base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[1], "extra "))))
		index := must(strconv.ParseInt(strings.TrimPrefix(lines[2], "index "), 10, 64))
		var proof tlog.RecordProof
		for _, hash := range lines[3:] {
			proof = append(proof, must(tlog.ParseHash(hash)))
		}
		size, root := must(strconv.ParseInt(checkpoint[1], 10, 64)), must(tlog.ParseHash(checkpoint[2]))
		if tlog.CheckRecord(proof, size, root, index, leaf) == nil {
			fmt.Println("ok")
		} else {
			fmt.Println("refused")
		}
	}
}
