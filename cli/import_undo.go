package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// undoImport implements --undo: it removes the events of the import that pathOrID identifies.
func (c *importCommand) undoImport(cmd *cobra.Command, pathOrID string) error {
	importID, err := resolveImportID(pathOrID, c.fileOptions.Encoding)
	if err != nil {
		return err
	}
	api, err := c.globals.connectAPI(cmd.Context(), rbac.RemoveData)
	if err != nil {
		return err
	}
	response, err := c.removal.requestRemoval(cmd.Context(), api, "/v1/imports/"+url.PathEscape(importID)+"/undo", nil)
	if hasHTTPStatus(err, http.StatusNotFound) {
		return fmt.Errorf("%w; a file that has changed has another id, and footfall import --list gives them all", err)
	}
	if err != nil {
		return err
	}
	if err := c.removal.waitForRemoval(cmd, api, &response); err != nil {
		return err
	}
	return c.removal.printResult(cmd.OutOrStdout(), "removed", response, c.globals.isJSONOutput())
}

// resolveImportID returns the import id of the file at pathOrID. If there is no such file, and pathOrID has no "." or
// "/", it is taken as the id itself.
func resolveImportID(pathOrID, encoding string) (string, error) {
	importID, err := fileimport.ComputeImportID(pathOrID, encoding)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(pathOrID, "./") {
		return pathOrID, nil
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", pathOrID, err)
	}
	return importID, nil
}

// listImports implements --list, which shows the ids that --undo accepts.
func (c *importCommand) listImports(cmd *cobra.Command) error {
	api, err := c.globals.connectAPI(cmd.Context(), rbac.CreateEvents)
	if err != nil {
		return err
	}
	var list wire.ImportList
	if err := api.getJSON(cmd.Context(), "/v1/imports", &list); err != nil {
		return err
	}
	if c.globals.isJSONOutput() {
		return printJSON(cmd.OutOrStdout(), list)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "ID\tIMPORTED\tEVENTS\tFROM\tTO")
	for _, entry := range list.Imports {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n", escapeForTerminal(entry.ID), entry.ImportedAt.Format(time.DateTime),
			entry.Events, entry.From.Format(time.DateOnly), entry.To.Format(time.DateOnly))
	}
	return table.Flush()
}
