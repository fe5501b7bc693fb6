package schema

import "slices"

// HasPolicyTags reports whether any of the fields has a policy tag, at any depth.
func (fs Fields) HasPolicyTags() bool {
	return slices.ContainsFunc(fs, func(f Field) bool { return f.PolicyTag != "" || f.Fields.HasPolicyTags() })
}

// TaggedLike gives each field the policy tag of its namesake among others, if that has one.
func (fs Fields) TaggedLike(others Fields) Fields {
	tagged := slices.Clone(fs)
	for i, f := range fs {
		other, _ := others.Find(f.Name)
		if other.PolicyTag != "" {
			tagged[i].PolicyTag = other.PolicyTag
		}
		tagged[i].Fields = f.Fields.TaggedLike(other.Fields)
	}
	return tagged
}
