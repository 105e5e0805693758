/** The end of a rollback's cause, such as `, for it failed while baking: …`. Empty for one that a person sent. */
export const whyRolledBack = (cause = ''): string => /, for .*/s.exec(cause)?.[0] ?? '';
