/** Who sent or approved something. The command line and earlier releases give only a name. */
export interface Person {
  name?: string;
  /** As `issuer:id`. All tokens have the issuer `token`. */
  identity?: string;
}

const issuerOf = ({ identity }: Person): string | undefined => identity?.split(':')[0];

/** Only one issuer can tell its people apart. A token and an account under one name are taken for one person's. */
export const isSamePerson = (one: Person, other: Person): boolean =>
  one.identity && issuerOf(one) === issuerOf(other)
    ? one.identity === other.identity
    : one.name !== undefined && one.name === other.name;
