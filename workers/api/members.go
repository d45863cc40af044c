package api

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
)

// maxMemberColumns limits the total number of tags and traits in a list of members.
const maxMemberColumns = 1000

// errLimitReached stops the iteration over members when the request's limit is reached.
var errLimitReached = errors.New("limit reached")

// handleMembers streams the members of a segment's last successful build. For a live segment, it includes the changes
// since that build. A live segment is one that is updated between builds.
func (s *server) handleMembers(w http.ResponseWriter, r *http.Request) error {
	return s.streamMembers(w, r, func(ctx context.Context, snapshot requestSnapshot) (profile.MemberSet, error) {
		segment, err := snapshot.getBuild(buildstore.Ref{Kind: expr.InputSegment, Name: r.PathValue("name")})
		if err != nil {
			return profile.MemberSet{}, err
		}
		return s.profileReader().GetMemberSet(ctx, segment)
	})
}

// streamMembers responds with the people that findMembers returns. The query parameters format, tag, trait and limit of
// r select the encoding, the columns and the maximum number of rows, and are validated before findMembers is called.
// The header Footfall-Members has the total count, whatever the limit.
func (s *server) streamMembers(
	w http.ResponseWriter, r *http.Request,
	findMembers func(context.Context, requestSnapshot) (profile.MemberSet, error),
) error {
	return s.streamExport(w, r, func(ctx context.Context, output *exportWriter) error {
		query := r.URL.Query()
		remainingCount, err := parseMemberLimit(query)
		if err != nil {
			return err
		}
		snapshot, err := s.loadSnapshot(ctx, s.catalog.CurrentIndex)
		if err != nil {
			return err
		}
		columns, err := parseMemberColumns(query, snapshot)
		if err != nil {
			return err
		}
		format, err := parseMemberFormat(query)
		if err != nil {
			return err
		}
		members, err := findMembers(ctx, snapshot)
		if err != nil {
			return err
		}
		output.header.Set("Content-Type", format.contentType)
		output.header.Set("Footfall-Members", strconv.FormatInt(members.Count(), 10))

		writePage := func(page []wire.Member) error {
			page = page[:min(len(page), remainingCount)]
			if err := format.writePage(output, page, !output.started); err != nil {
				return err
			}
			remainingCount -= len(page)
			if remainingCount == 0 {
				return errLimitReached
			}
			return nil
		}
		err = s.profileReader().ForEachMemberPage(ctx, members, columns, writePage)
		if err != nil && !errors.Is(err, errLimitReached) {
			return err
		}
		// If there were no members, this writes the CSV header.
		return format.writePage(output, nil, !output.started)
	})
}

// parseMemberLimit returns the query parameter limit, or math.MaxInt if it is absent or empty.
func parseMemberLimit(query url.Values) (int, error) {
	if query.Get("limit") == "" {
		return math.MaxInt, nil
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit < 1 {
		return 0, newBadRequestError("limit must be a positive integer")
	}
	return limit, nil
}

// parseMemberColumns returns the columns that the query parameters tag and trait name. Each tag must have been built.
func parseMemberColumns(query url.Values, snapshot requestSnapshot) (profile.MemberColumns, error) {
	columns := profile.MemberColumns{Traits: query["trait"], OptOutTraits: snapshot.config.GetOptOutTraits()}
	if len(query["tag"])+len(query["trait"]) > maxMemberColumns {
		return columns, newBadRequestError("an export may have at most %d tags and traits", maxMemberColumns)
	}
	for _, name := range query["tag"] {
		build, err := snapshot.getBuild(buildstore.Ref{Kind: expr.InputTag, Name: name})
		if err != nil {
			return columns, err
		}
		columns.Tags = append(columns.Tags, build)
	}
	return columns, nil
}
